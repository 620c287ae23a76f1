// The writer's port takes a burst's beats after its request, and then responds whenever it likes.

wire [3:0] sending_more;
wire [1:0] sending;
wire last_beat;
ledger #(4, 3) requests (
    .push(bus_requests_moves), .word(bus_requests_data_more), .pop(bus_beats_moves && last_beat),
    .oldest(sending_more), .count(sending), .*);
beat_counter sent (.moves(bus_beats_moves), .more(sending_more), .last(last_beat), .*);
assign burst_ends = bus_response_valid;
`GIVEN(!bus_beats_ready || sending != 0)
`GIVEN(!bus_response_valid || under_way > sending)
