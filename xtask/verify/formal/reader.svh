// The reader's port answers each request in order, whenever it likes.

wire [3:0] answered_more;
wire last_answer;
ledger #(4, 3) requests (
    .push(bus_requests_moves), .word(bus_requests_data_more), .pop(burst_ends),
    .oldest(answered_more), .count(), .*);
beat_counter answers (.moves(bus_answer_valid), .more(answered_more), .last(last_answer), .*);
assign burst_ends = bus_answer_valid && bus_answer_last;
`GIVEN(!bus_answer_valid || under_way != 0 && bus_answer_last == last_answer)

// Answers cannot be refused. Each burst that has not left the buffer may fill 16 of its 32 places.
(* hierconn *) wire \dut.answers_inlet_ready ;
`CHECK(answers_have_room, !bus_answer_valid || \dut.answers_inlet_ready )
