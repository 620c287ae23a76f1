//! The files that take a design to Vivado and to Linux.
//!
//! A design's name is the user's text, so it appears only in the manifest, which escapes it.

mod interfaces;
mod manifest;
mod overlay;
mod register_tables;
mod top;

use ferrogate_hdl::Circuit;
use ferrogate_spec::design::Design;

pub use self::top::TOP_MODULE;

/// The ZedBoard's FPGA.
pub const PART: &str = "xc7z020clg484-1";

const CLOCK_CONSTRAINTS: &str = include_str!("../../constraints/clock.xdc");
const LED_CONSTRAINTS: &str = include_str!("../../constraints/leds.xdc");
const BUILD_SCRIPT: &str = include_str!("build.tcl");

/// The name and text of every file for `design`, whose circuit is `core`. The same design always
/// gives the same bytes.
pub fn files(design: &Design, core: &Circuit) -> Vec<(&'static str, String)> {
    let clock = CLOCK_CONSTRAINTS.replace("@PERIOD_NS@", &design.clock_period_ns().to_string());
    let hash = format!("{:#010x}", design.hash());
    vec![
        ("ferrogate_core.v", core_verilog(design, core)),
        ("ferrogate_top.v", top::verilog(design, core)),
        ("zedboard.xdc", format!("{clock}\n{LED_CONSTRAINTS}")),
        ("build.tcl", BUILD_SCRIPT.replace("@PART@", PART).replace("@HASH@", &hash)),
        ("ferrogate.dtso", overlay::source(design)),
        ("manifest.json", manifest::json(design)),
        ("registers.md", register_tables::markdown(design)),
    ]
}

/// `ferrogate_core.v`, which stands alone.
pub fn core_verilog(design: &Design, core: &Circuit) -> String {
    core.verilog_with_attributes(|port| interfaces::attributes(design, &port.name))
}
