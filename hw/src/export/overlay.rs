//! The device-tree overlay that gives each unit to UIO and provides DMA memory.

use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::registers::{DMA_MEMORY, UNIT_SPAN};

/// What u-dma-buf takes from the kernel's contiguous memory.
const CACHED_BYTES: u32 = 64 << 20;

pub fn source(design: &Design) -> String {
    format!(
        "// Design {hash:08x}. Apply this once the FPGA holds it, as `ferrogate load` does.
/dts-v1/;
/plugin/;

&amba {{
\t#address-cells = <1>;
\t#size-cells = <1>;

\t// Cached DMA memory, on a kernel that has this module.
\tferrogate-buffer {{
\t\tcompatible = \"ikwzm,u-dma-buf\";
\t\tdevice-name = \"ferrogate\";
\t\tsize = <{CACHED_BYTES:#x}>;
\t}};

\t// Otherwise this, which the driver uses only if Linux has been kept out of it.
\tferrogate-memory@{start:x} {{
\t\tcompatible = \"generic-uio\";
\t\treg = <{start:#x} {size:#x}>;
\t}};
{units}}};
",
        hash = design.hash(),
        start = DMA_MEMORY.start,
        size = DMA_MEMORY.len(),
        units = design.units.iter().map(|unit| node(design, unit)).collect::<String>(),
    )
}

fn node(design: &Design, unit: &Unit) -> String {
    format!(
        "
\tferrogate-{name}@{address:x} {{
\t\tcompatible = \"generic-uio\";
\t\treg = <{address:#x} {UNIT_SPAN:#x}>;
\t\tinterrupts = <0 {interrupt} 4>;
\t\tferrogate,design-hash = <{hash:#010x}>;
\t}};
",
        name = unit.name,
        address = unit.base_address(),
        interrupt = unit.shared_interrupt(),
        hash = design.hash(),
    )
}
