// The arbiter, with three clients.

localparam CLIENTS = 3;
wire [CLIENTS-1:0] asking = {inlets2_valid, inlets1_valid, inlets0_valid};
wire [CLIENTS-1:0] served = {inlets2_moves, inlets1_moves, inlets0_moves};
wire [32:0] word = inlets2_moves ? inlets2_word : inlets1_moves ? inlets1_word : inlets0_word;

wire [32:0] oldest;
wire count;
ledger #(33, 1) inside_it (.push(served != 0), .pop(outlet_moves), .*);

`CHECK(grants_need_leave, !granted || may_grant)
`CHECK(a_grant_names_its_client, served == (granted ? 1 << client : 0))
`CHECK(bursts_pass_unchanged, outlet_valid == count && (!count || outlet_word == oldest))

wire [CLIENTS-1:0] passed_over;
for (genvar i = 0; i < CLIENTS; i++) begin : clients
  // While the port takes all that it is offered, each turn lasts two cycles.
  deadline #(2 * CLIENTS) turn (.waiting(asking[i] && !served[i] && may_grant && outlet_ready), .*);

  // However the port stalls, no other client goes twice before it.
  reg [CLIENTS-1:0] went = 0;
  always @(posedge clock_tick) went <= asking[i] && !served[i] && !clock_reset ? went | served : 0;
  assign passed_over[i] = (went & served) != 0;
end
`CHECK(nobody_goes_twice, passed_over == 0)
