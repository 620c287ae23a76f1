// RAMB36E1, or RAMB18E1 if HALF, for which Yosys has declarations but no behaviour.
//
// This is our own model of the modes that Yosys emits: true and simple dual port on one clock,
// with no output register, cascade or ECC. Addresses count data bits, and each byte has a parity
// bit. A simple dual port of double width is two halves, on the pins of ports A and B.

`define DECLARE_16(p) p``0 = 0, p``1 = 0, p``2 = 0, p``3 = 0, p``4 = 0, p``5 = 0, p``6 = 0, \
    p``7 = 0, p``8 = 0, p``9 = 0, p``A = 0, p``B = 0, p``C = 0, p``D = 0, p``E = 0, p``F = 0
`define JOIN_16(p) \
    p``F, p``E, p``D, p``C, p``B, p``A, p``9, p``8, p``7, p``6, p``5, p``4, p``3, p``2, p``1, p``0

module block_ram (
    input wire CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, RSTRAMARSTRAM, RSTRAMB,
    input wire REGCEAREGCE, REGCEB, RSTREGARSTREG, RSTREGB,
    input wire [15:0] ADDRARDADDR, ADDRBWRADDR,
    input wire [31:0] DIADI, DIBDI,
    input wire [3:0] DIPADIP, DIPBDIP, WEA,
    input wire [7:0] WEBWE,
    output reg [31:0] DOADO, DOBDO,
    output reg [3:0] DOPADOP, DOPBDOP
);
  parameter HALF = 0, DOA_REG = 0, DOB_REG = 0;
  parameter RAM_MODE = "TDP", RAM_EXTENSION_A = "NONE", RAM_EXTENSION_B = "NONE";
  parameter WRITE_MODE_A = "WRITE_FIRST", WRITE_MODE_B = "WRITE_FIRST";
  parameter READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0;
  parameter [35:0] INIT_A = 0, INIT_B = 0, SRVAL_A = 0, SRVAL_B = 0;
  parameter [255:0] `DECLARE_16(INIT_0), `DECLARE_16(INIT_1), `DECLARE_16(INIT_2),
      `DECLARE_16(INIT_3), `DECLARE_16(INIT_4), `DECLARE_16(INIT_5), `DECLARE_16(INIT_6),
      `DECLARE_16(INIT_7), `DECLARE_16(INITP_0);

  reg [32767:0] data = {
    `JOIN_16(INIT_7), `JOIN_16(INIT_6), `JOIN_16(INIT_5), `JOIN_16(INIT_4),
    `JOIN_16(INIT_3), `JOIN_16(INIT_2), `JOIN_16(INIT_1), `JOIN_16(INIT_0)
  };
  reg [4095:0] parity = {`JOIN_16(INITP_0)};

  localparam PORT = HALF ? 18 : 36;
  localparam PORT_DATA = PORT / 9 * 8;
  localparam DOUBLE_READ = RAM_MODE == "SDP" && READ_WIDTH_A == 2 * PORT;
  localparam DOUBLE_WRITE = RAM_MODE == "SDP" && WRITE_WIDTH_B == 2 * PORT;
  localparam READ_A = DOUBLE_READ ? PORT : READ_WIDTH_A;
  localparam READ_B = DOUBLE_READ ? PORT : READ_WIDTH_B;

  if (DOA_REG || DOB_REG || RAM_EXTENSION_A != "NONE" || RAM_EXTENSION_B != "NONE")
    initial $fatal(1, "block_ram has no model of output registers or cascades");

  function automatic int data_bits(int width);
    return width - width / 9;
  endfunction

  function automatic int first_bit(int width, logic [15:0] address);
    return address[14:0] & -data_bits(width);
  endfunction

  // INIT and SRVAL hold the parity bits directly above the data bits.
  function automatic logic [35:0] preset(int width, logic [35:0] value);
    return {4'(value >> data_bits(width)), value[31:0]};
  endfunction

  function automatic logic [35:0] read(int width, int first);
    read = 0;
    for (int i = 0; i < data_bits(width); i++) read[i] = data[first+i];
    for (int i = 0; i < width / 9; i++) read[32+i] = parity[first/8+i];
  endfunction

  task automatic write(int width, int first, logic [3:0] enables, logic [35:0] word);
    for (int i = 0; i < data_bits(width); i++) if (enables[i/8]) data[first+i] = word[i];
    for (int i = 0; i < width / 9; i++) if (enables[i]) parity[first/8+i] = word[32+i];
  endtask

  // The writes of the ports whose mode is, or is not, READ_FIRST.
  task automatic writes(logic read_first);
    int a = first_bit(WRITE_WIDTH_A, ADDRARDADDR), b = first_bit(WRITE_WIDTH_B, ADDRBWRADDR);
    if (ENARDEN && (WRITE_MODE_A == "READ_FIRST") == read_first)
      write(WRITE_WIDTH_A, a, WEA, {DIPADIP, DIADI});
    if (ENBWREN && (WRITE_MODE_B == "READ_FIRST") == read_first)
      if (DOUBLE_WRITE) begin
        write(PORT, b, WEBWE, {DIPADIP, DIADI});
        write(PORT, b + PORT_DATA, WEBWE >> PORT / 9, {DIPBDIP, DIBDI});
      end else write(WRITE_WIDTH_B, b, WEBWE, {DIPBDIP, DIBDI});
  endtask

  initial {DOPADOP, DOADO} = preset(READ_A, INIT_A);
  initial {DOPBDOP, DOBDO} = preset(READ_B, INIT_B);

  wire [31:0] read_a = first_bit(READ_WIDTH_A, ADDRARDADDR);
  wire [31:0] read_b = DOUBLE_READ ? read_a + PORT_DATA : first_bit(READ_WIDTH_B, ADDRBWRADDR);
  wire enable_b = DOUBLE_READ ? ENARDEN : ENBWREN;
  wire reset_b = DOUBLE_READ ? RSTRAMARSTRAM : RSTRAMB;
  wire holds_a = WRITE_MODE_A == "NO_CHANGE" && WEA != 0;
  wire holds_b = WRITE_MODE_B == "NO_CHANGE" && WEBWE != 0 && !DOUBLE_READ;

  // Only a READ_FIRST write lets the other port read the old word in the same cycle.
  always @(posedge CLKARDCLK or posedge CLKBWRCLK) begin
    writes(0);
    if (ENARDEN && RSTRAMARSTRAM) {DOPADOP, DOADO} <= preset(READ_A, SRVAL_A);
    else if (ENARDEN && !holds_a) {DOPADOP, DOADO} <= read(READ_A, read_a);
    if (enable_b && reset_b) {DOPBDOP, DOBDO} <= preset(READ_B, SRVAL_B);
    else if (enable_b && !holds_b) {DOPBDOP, DOBDO} <= read(READ_B, read_b);
    writes(1);
  end
endmodule
