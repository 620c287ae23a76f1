// A buffer that holds at least CAPACITY words and offers each within LATENCY cycles.

// Each cycle of latency past the first is a stage or two that holds a word as well.
localparam MOST = CAPACITY + (LATENCY > 1 ? LATENCY : 0);

wire [$bits(inlet_word)-1:0] oldest;
wire [$clog2(MOST+1)-1:0] count;
ledger #($bits(inlet_word), MOST) inside_it (
    .push(inlet_moves), .word(inlet_word), .pop(outlet_moves), .*);

`CHECK(words_leave_in_order, !outlet_valid || count != 0 && outlet_word == oldest)
`CHECK(takes_words_while_it_has_room, inlet_ready || count >= CAPACITY)
deadline #(LATENCY - 1) next_word (.waiting(count != 0 && !outlet_valid), .*);
