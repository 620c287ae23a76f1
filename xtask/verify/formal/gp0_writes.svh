// Each write burst is answered once. Beats may come before their address, so they are counted apart.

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
`CHECK(an_idle_channel_is_ready, writes != 0 || axi_awready)
deadline #(8) write_answer (
    .waiting(writes != 0 && !axi_bvalid && !a_unit_is_writing && !(wants_beats && axi_wready)), .*);
