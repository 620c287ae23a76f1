// The writer's port takes a burst's beats after its request, and then responds whenever it likes.

wire [1:0] sending;
wire last_beat;
burst_ledger #(3) requests (
    .push(bus_requests_moves), .more(bus_requests_data_more), .beat_moves(bus_beats_moves),
    .last(last_beat), .count(sending), .*);
assign burst_ends = bus_response_valid;
`GIVEN(!bus_beats_ready || sending != 0)
`GIVEN(!bus_response_valid || under_way > sending)
