// The reader's port answers whenever it likes, but only while a burst is under way.

assign burst_ends = bus_answer_valid && bus_answer_last;
`GIVEN(!bus_answer_valid || under_way != 0)

// Answers cannot be refused, so no more bursts are asked for than the buffer holds. A burst keeps
// its place from when it is first offered until its last beat leaves the buffer.
(* hierconn *) wire \dut.answers.outlet_valid , \dut.answers.outlet_ready ;
wire beat_leaves = \dut.answers.outlet_valid && \dut.answers.outlet_ready ;
wire [1:0] places;
burst_ledger #(2) buffered (
    .push(bus_requests_valid && !still_offered), .more(bus_requests_data_more),
    .beat_moves(beat_leaves), .last(), .count(places), .*);
`CHECK(only_requested_beats_leave, !beat_leaves || places != 0)
