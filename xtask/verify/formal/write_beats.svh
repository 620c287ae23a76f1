// Each burst has its beats in hand, and they store the region's words and no others.

wire low_word_inside, high_word_inside;
region_walk stored (
    .moves(bus_beats_moves), .more(4'd0), .next_beat(), .fits_the_row(), .ends_region(), .*);
wire beat_is_due = sending != 0 && bus_beats_valid;

`CHECK(beats_are_in_hand, sending == 0 || bus_beats_valid)
`CHECK(the_last_beat_is_marked, !beat_is_due || bus_beats_data_last == last_beat)
`CHECK(strobes_cover_the_region, !beat_is_due
       || bus_beats_data_store_low == low_word_inside && bus_beats_data_store_high == high_word_inside)
