//! The back end for kernel functions: from a scheduled graph to rust-hdl blocks.
//!
//! ```text
//!             ┌─────────────────── Stage ────────────────────┐
//! load ─► beats ─► splitter ─► pipeline ─► joiner ─► beats ─► store
//!             │        ▲          ▲                          │
//!             │        └─ raster ─┘                          │
//!             └──────────────────────────────────────────────┘
//! ```
//!
//! Only the pipeline is generated. A [`Stage`] has streams on both sides and knows nothing of
//! memory, and [`datapath`] puts one on the shell.

mod datapath;
mod float;
mod gearbox;
mod memory;
mod pipeline;
mod raster;
mod stage;

pub use datapath::datapath;
pub use stage::Stage;
