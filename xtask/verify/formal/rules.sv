// What every proof is made of. A rule is asserted of the block (OURS) and assumed of its peers.

`define CHECK(name, condition) always @* if (!clock_reset) name: assert (condition);
`define GIVEN(condition) always @* assume (condition);
`define RULE(name, condition) \
    always @* if (!clock_reset) if (OURS) name: assert (condition); else assume (condition);

// A word on offer stays, unchanged, until it is taken.
module stream_rules #(parameter WIDTH = 1, OURS = 1) (
    input wire clock_tick, clock_reset, valid, ready,
    input wire [WIDTH-1:0] word
);
  reg stalled = 0;
  reg [WIDTH-1:0] offered = 0;
  always @(posedge clock_tick) begin
    stalled <= valid && !ready && !clock_reset;
    offered <= word;
  end
  `RULE(holds_its_word, !stalled || valid && word == offered)
endmodule

// An AXI4-Lite slave answers only an access that has arrived whole, and only once.
module lite_rules #(parameter OURS = 1) (
    input wire clock_tick, clock_reset, aw_moves, w_moves, ar_moves,
    input wire b_valid, b_ready, r_valid, r_ready,
    output wire owes_write, owes_read
);
  wire [1:0] addresses, words, reads;
  tally #(2) aw (.up(aw_moves), .down(b_valid && b_ready), .count(addresses), .*);
  tally #(2) w (.up(w_moves), .down(b_valid && b_ready), .count(words), .*);
  tally #(2) ar (.up(ar_moves), .down(r_valid && r_ready), .count(reads), .*);
  assign owes_write = addresses != 0 && words != 0;
  assign owes_read = reads != 0;
  `RULE(answers_only_what_was_asked, (!b_valid || owes_write) && (!r_valid || owes_read))
endmodule

// Nothing waits for more than LIMIT cycles on end.
module deadline #(parameter LIMIT = 1) (
    input wire clock_tick, clock_reset, waiting
);
  reg [$clog2(LIMIT+1):0] waited = 0;
  always @(posedge clock_tick) waited <= waiting && !clock_reset ? waited + 1 : 0;
  `CHECK(comes_in_time, waited <= LIMIT)
endmodule

// A count of things under way, which never passes MOST.
module tally #(parameter MOST = 1, BITS = $clog2(MOST + 1)) (
    input wire clock_tick, clock_reset, up, down,
    output reg [BITS-1:0] count = 0
);
  always @(posedge clock_tick) count <= clock_reset ? 0 : count + up - down;
  `CHECK(nothing_piles_up, !(count == MOST && up && !down))
endmodule

// The words under way, oldest first.
module ledger #(parameter WIDTH = 1, MOST = 1) (
    input wire clock_tick, clock_reset, push, pop,
    input wire [WIDTH-1:0] word,
    output wire [WIDTH-1:0] oldest,
    output wire [$clog2(MOST+1)-1:0] count
);
  tally #(MOST) held (.up(push), .down(pop), .*);
  reg [WIDTH*MOST-1:0] words = 0;
  assign oldest = words[WIDTH-1:0];
  always @(posedge clock_tick) begin
    if (pop) words <= words >> WIDTH;
    for (int i = 0; i < MOST; i++) if (push && count - pop == i) words[WIDTH*i+:WIDTH] <= word;
  end
endmodule

// The bursts whose beats are still to come. `last` says that the next beat ends the oldest.
module burst_ledger #(parameter MOST = 1) (
    input wire clock_tick, clock_reset, push, beat_moves,
    input wire [3:0] more,
    output wire last,
    output wire [$clog2(MOST+1)-1:0] count
);
  wire pop = beat_moves && last;
  tally #(MOST) held (.up(push), .down(pop), .*);
  // Counting down in place, as the hardware does, leaves a solver no sum to discover.
  reg [4*MOST-1:0] left = 0;
  assign last = left[3:0] == 0;
  always @(posedge clock_tick) begin
    if (pop) left <= left >> 4;
    else if (beat_moves) left[3:0] <= left[3:0] - 1;
    for (int i = 0; i < MOST; i++) if (push && count - pop == i) left[4*i+:4] <= more;
  end
endmodule

// Walks over the 8-byte beats that a region touches, `more` + 1 at a step, and then starts again.
// Its sums are too wide to wrap.
module region_walk (
    input wire clock_tick, moves,
    input wire [3:0] more,
    input wire [31:0] address, stride, rows,
    input wire [29:0] words,
    output wire [31:0] next_beat,
    output wire fits_the_row, ends_region, low_word_inside, high_word_inside
);
  reg first_row = 1;
  reg [34:0] later_row = 0;
  reg [31:0] row = 0;
  reg [29:0] beat = 0;
  wire [34:0] row_address = first_row ? address : later_row;
  // Counted from the start of the row's first beat.
  wire [30:0] last_word = row_address[2] + words - 1;
  wire ends_row = beat + more == last_word[30:1];

  assign next_beat = row_address[34:3] + beat;
  assign fits_the_row = beat + more <= last_word[30:1] && words != 0 && rows != 0
      && row_address[1:0] == 0;
  assign ends_region = ends_row && row + 1 == rows;
  assign low_word_inside = beat != 0 || !row_address[2];
  assign high_word_inside = !ends_row || last_word[0];

  always @(posedge clock_tick) if (moves) begin
    beat <= ends_row ? 0 : beat + more + 1;
    if (ends_row) begin
      first_row <= ends_region;
      later_row <= row_address + stride;
      row <= ends_region ? 0 : row + 1;
    end
  end
endmodule
