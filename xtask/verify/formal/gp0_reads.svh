// Each beat of a read burst is answered once.

wire [11:0] read_id;
wire [1:0] reads;
wire read_is_mapped, last_read;
ledger #(13, 2) ar (
    .push(axi_ar_moves), .word({axi_arid, axi_araddr[15:12] < UNITS}),
    .pop(axi_r_moves && last_read), .oldest({read_id, read_is_mapped}), .count(reads), .*);
burst_ledger #(2) r (
    .push(axi_ar_moves), .more(axi_arlen), .beat_moves(axi_r_moves), .last(last_read), .count(), .*);
wire fetched;
tally #(1) from_units (
    .up(units0_r_moves || units1_r_moves), .down(axi_r_moves && read_is_mapped), .count(fetched), .*);

`CHECK(read_data_answers_a_request, !axi_rvalid || reads != 0 && axi_rid == read_id)
`CHECK(the_last_beat_is_marked, !axi_rvalid || axi_rlast == last_read)
`CHECK(read_data_is_a_units_or_an_error,
       !axi_rvalid || (read_is_mapped ? fetched : axi_rresp == DECERR))
`CHECK(an_idle_channel_is_ready, reads != 0 || axi_arready)
deadline #(4) read_answer (.waiting(reads != 0 && !axi_rvalid && !a_unit_is_reading), .*);
