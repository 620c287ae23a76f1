// Each write burst is answered once.

wire [11:0] write_id;
wire [1:0] writes;
wire write_is_mapped;
ledger #(13, 2) aw (
    .push(axi_aw_moves), .word({axi_awid, axi_awaddr[15:12] < UNITS}),
    .pop(axi_b_moves), .oldest({write_id, write_is_mapped}), .count(writes), .*);

// A beat may come before its address, and then waits to be claimed.
wire unclaimed, wants_beats;
wire claims = unclaimed && wants_beats;
tally #(1) early (.up(axi_w_moves), .down(claims), .count(unclaimed), .*);
burst_ledger #(1) w (
    .push(axi_aw_moves), .more(axi_awlen), .beat_moves(claims), .last(), .count(wants_beats), .*);

`CHECK(a_response_answers_a_request, !axi_bvalid || writes != 0 && axi_bid == write_id)
`CHECK(a_response_follows_all_its_data, !axi_bvalid || writes > wants_beats)
`CHECK(unmapped_writes_are_errors, !axi_bvalid || write_is_mapped || axi_bresp == DECERR)
`CHECK(an_idle_channel_is_ready, writes != 0 || axi_awready)
deadline #(8) write_answer (
    .waiting(writes != 0 && !axi_bvalid && !a_unit_is_writing && !(wants_beats && axi_wready)), .*);
