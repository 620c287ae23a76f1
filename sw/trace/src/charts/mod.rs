//! Charts as SVG.

mod frame;
mod gantt;
pub(crate) mod layout;
mod overview;
mod plan;
mod sweep;

pub use overview::overview;
pub use plan::{Outline, plan};
pub use sweep::{Panel, SweepPlot};

/// How many names a chart can tell apart before its colours repeat.
pub const COLOURS: usize = 10;
/// The colours of applications, tasks and policies, in turn.
pub(crate) const PALETTE: [u32; COLOURS] = [
    0x3b76d1, 0xf08c2e, 0x2fa68a, 0xd9534f, 0x8d68c9, 0xe3bd2f, 0x5cc0e0, 0xe07bb3, 0x7fae3e,
    0x9c6f53,
];
/// Copying, and driving an accelerator.
pub(crate) const OVERHEAD: &str = "#a3adba";

pub(crate) fn colour(index: usize) -> String {
    format!("#{:06x}", PALETTE[index % PALETTE.len()])
}
