//! Compiled cycle simulator with a model of the Zynq around it.
//!
//! An [`Engine`] runs any circuit. A [`Board`] puts a design's circuit behind the driver's bus, and
//! [`Lockstep`] holds the engine to a block's own Rust.
//!
//! ```
//! use ferrogate_hdl::Circuit;
//! use ferrogate_hdl::prelude::*;
//! use ferrogate_sim::Engine;
//!
//! let mut engine = Engine::new(&Circuit::elaborate("delay", &Delay::<U<8>>::new(2))?)?;
//! let (d, q) = (engine.wire("d")?, engine.wire("q")?);
//! let delayed = [7, 8, 9].map(|word| {
//!     engine.set(d, word);
//!     engine.tick();
//!     engine.get(q)
//! });
//! assert_eq!(delayed, [0, 7, 8]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod engine;
mod lockstep;
mod zynq;

pub use engine::{Engine, EngineError, StreamState, StreamViolation, Wire};
pub use lockstep::{Lockstep, LockstepError};
pub use zynq::{Access, Board, MemoryModel, Response, Rtl, Rule, Traffic, Violation};

#[cfg(doctest)]
#[doc = include_str!("../../docs/hdl.md")]
struct ManualExample;
