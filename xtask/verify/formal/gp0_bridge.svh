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
