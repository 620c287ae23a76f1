//! Compiled cycle simulator with a model of the Zynq around it.

mod engine;
mod lockstep;
mod zynq;

pub use engine::{Engine, EngineError, StreamState, StreamViolation, Wire};
pub use lockstep::{Lockstep, LockstepError};
pub use zynq::{Access, Board, MemoryModel, Response, Rtl, Rule, Traffic, Violation};

#[cfg(doctest)]
#[doc = include_str!("../../docs/hdl.md")]
struct ManualExample;
