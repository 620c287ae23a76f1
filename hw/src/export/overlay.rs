//! The device-tree overlay that loads the bitstream and gives each unit to UIO.

use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::registers::UNIT_SPAN;

pub fn source(design: &Design) -> String {
    format!(
        "// Design {hash:08x}.
/dts-v1/;
/plugin/;

&fpga_full {{
\t#address-cells = <1>;
\t#size-cells = <1>;
\tfirmware-name = \"ferrogate.bin\";
{units}}};
",
        hash = design.hash(),
        units = design.units.iter().map(|unit| node(design, unit)).collect::<String>(),
    )
}

fn node(design: &Design, unit: &Unit) -> String {
    format!(
        "
\tferrogate-{name}@{address:x} {{
\t\tcompatible = \"generic-uio\";
\t\treg = <{address:#x} {UNIT_SPAN:#x}>;
\t\tinterrupt-parent = <&intc>;
\t\tinterrupts = <0 {interrupt} 4>;
\t\tassigned-clocks = <&clkc 15>;
\t\tassigned-clock-rates = <{hertz}>;
\t}};
",
        name = unit.name,
        address = unit.base_address(),
        interrupt = unit.shared_interrupt(),
        hertz = 1_000_000_000_u32.div_ceil(design.clock_period_ns()),
    )
}
