//! The shell that makes a datapath a unit: a control block for the CPU, and DMA for memory.

mod datapath;
mod job;

pub use datapath::{Datapath, Load, ShellPorts, Store};
pub use job::Job;
