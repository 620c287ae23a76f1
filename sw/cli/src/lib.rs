//! Rust-to-FPGA toolkit for the ZedBoard: the `ferrogate` command, and the parts of it that other
//! tools build on.

pub mod board;
mod commands;
pub mod designs;
pub mod exercise;
mod logs;
pub mod npy;
pub mod output;
pub mod progress;
pub mod registry;
#[cfg(feature = "sim")]
pub mod simulator;
mod terminal;

pub use commands::{Command, DesignOption};
pub use ferrogate_runtime as runtime;
pub use registry::Registry;
pub use terminal::{Classify, Failure, Outcome, main, notice, one_of, table};
