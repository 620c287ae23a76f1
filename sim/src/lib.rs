//! Compiled cycle simulator with a model of the Zynq around it.

mod engine;
mod lockstep;

pub use engine::{Engine, EngineError, StreamState, StreamViolation, Wire};
pub use lockstep::{Lockstep, LockstepError};
