// Either DMA engine, on a port that overlaps up to three bursts.

wire burst_ends;
wire [1:0] under_way;
tally #(3) bursts (.up(bus_requests_moves), .down(burst_ends), .count(under_way), .*);
`GIVEN(under_way != 3 || !bus_requests_ready)
`GIVEN(!clock_reset || status_quiet)

reg halted = 0, still_offered = 0;
always @(posedge clock_tick) begin
  halted <= halt;
  still_offered <= bus_requests_valid && !bus_requests_ready;
end

`CHECK(bursts_stay_in_their_page,
       !bus_requests_valid || bus_requests_data_start[8:0] + bus_requests_data_more < 512)
`CHECK(nothing_starts_after_halt, !bus_requests_valid || !halted || still_offered)
`CHECK(quiet_means_all_answered, status_quiet == (under_way == 0 && !bus_requests_valid))
