// The AXI4-Lite block, in front of registers that each read as their own offset.

wire owes_write, owes_read;
lite_rules bus (
    .aw_moves(bus_aw_moves), .w_moves(bus_w_moves), .ar_moves(bus_ar_moves),
    .b_valid(bus_b_valid), .b_ready(bus_b_ready), .r_valid(bus_r_valid), .r_ready(bus_r_ready), .*);
deadline #(1) write_answer (.waiting(owes_write && !bus_b_valid), .*);
deadline #(1) read_answer (.waiting(owes_read && !bus_r_valid), .*);

// Writes.
wire [11:0] written_offset;
wire [31:0] data;
wire [3:0] strobes;
wire [1:0] addresses, words;
ledger #(12, 2) aw (
    .push(bus_aw_moves), .word(bus_aw_word), .pop(bus_b_moves),
    .oldest(written_offset), .count(addresses), .*);
ledger #(36, 2) w (
    .push(bus_w_moves), .word(bus_w_word), .pop(bus_b_moves),
    .oldest({strobes, data}), .count(words), .*);
reg done = 0;
always @(posedge clock_tick) done <= (done || write_valid) && !bus_b_moves && !clock_reset;

`CHECK(only_whole_writes_are_done, !write_valid || owes_write && &strobes && !done)
`CHECK(writes_arrive_unchanged,
       !write_valid || write_offset == (written_offset & ~3) && write_data == data)
`CHECK(responses_tell_the_truth, !bus_b_valid || done == &strobes && bus_b_data == (done ? 0 : 2))

// Reads.
wire [11:0] asked_offset;
wire [1:0] reads;
ledger #(12, 2) ar (
    .push(bus_ar_moves), .word(bus_ar_word), .pop(bus_r_moves),
    .oldest(asked_offset), .count(reads), .*);
`GIVEN(read_data == read_offset)
`CHECK(reads_give_their_register, !bus_r_valid || bus_r_word == (asked_offset & ~3))

`CHECK(an_idle_channel_is_ready,
       (addresses != 0 || bus_aw_ready) && (words != 0 || bus_w_ready) && (reads != 0 || bus_ar_ready))
