// The GP0 bridge, between any AXI3 master and two AXI4-Lite slaves that take as long as they like.

localparam UNITS = 2, DECERR = 3;

`define UNIT(n) \
    lite_rules #(.OURS(0)) unit``n ( \
        .aw_moves(units``n``_aw_moves), .w_moves(units``n``_w_moves), \
        .ar_moves(units``n``_ar_moves), .b_valid(units``n``_b_valid), .b_ready(units``n``_b_ready), \
        .r_valid(units``n``_r_valid), .r_ready(units``n``_r_ready), \
        .owes_write(owes_write[n]), .owes_read(owes_read[n]), .*);
wire [UNITS-1:0] owes_write, owes_read;
`UNIT(0)
`UNIT(1)
wire a_unit_is_reading = owes_read || units0_ar_valid || units1_ar_valid;
wire a_unit_is_writing =
    owes_write || units0_aw_valid || units1_aw_valid || units0_w_valid || units1_w_valid;

// The PS7 has no transfer wider than 8 bytes.
`GIVEN(!axi_arsize[2] && !axi_awsize[2])

// Reads.
wire [11:0] read_id;
wire [3:0] read_more;
wire [1:0] reads;
wire read_is_mapped, last_read;
ledger #(17, 2) ar (
    .push(axi_ar_moves), .word({axi_arid, axi_arlen, axi_araddr[15:12] < UNITS}),
    .pop(axi_r_moves && last_read), .oldest({read_id, read_more, read_is_mapped}), .count(reads), .*);
beat_counter r (.moves(axi_r_moves), .more(read_more), .last(last_read), .*);
wire fetched;
tally #(1) from_units (
    .up(units0_r_moves || units1_r_moves), .down(axi_r_moves && read_is_mapped), .count(fetched), .*);

`CHECK(read_data_answers_a_request, !axi_rvalid || reads != 0 && axi_rid == read_id)
`CHECK(the_last_beat_is_marked, !axi_rvalid || axi_rlast == last_read)
`CHECK(read_data_is_a_units_or_an_error,
       !axi_rvalid || (read_is_mapped ? fetched : axi_rresp == DECERR))
deadline #(4) read_answer (.waiting(reads != 0 && !axi_rvalid && !a_unit_is_reading), .*);

// Writes. Beats may come before their address, so they are counted apart.
wire [11:0] write_id;
wire [3:0] write_more;
wire [1:0] writes;
wire write_is_mapped;
ledger #(17, 2) aw (
    .push(axi_aw_moves), .word({axi_awid, axi_awlen, axi_awaddr[15:12] < UNITS}),
    .pop(axi_b_moves), .oldest({write_id, write_more, write_is_mapped}), .count(writes), .*);
reg [4:0] beats = 0;
always @(posedge clock_tick)
  beats <= clock_reset ? 0 : beats + axi_w_moves - (axi_b_moves ? write_more + 1 : 0);
wire wants_beats = beats <= write_more;

`CHECK(a_response_answers_a_request, !axi_bvalid || writes != 0 && axi_bid == write_id)
`CHECK(a_response_follows_all_its_data, !axi_bvalid || !wants_beats)
`CHECK(unmapped_writes_are_errors, !axi_bvalid || write_is_mapped || axi_bresp == DECERR)
deadline #(8) write_answer (
    .waiting(writes != 0 && !axi_bvalid && !a_unit_is_writing && !(wants_beats && axi_wready)), .*);

`CHECK(an_idle_channel_is_ready, (reads != 0 || axi_arready) && (writes != 0 || axi_awready))
