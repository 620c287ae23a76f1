//! The two ways to drive an [`Executor`](crate::executor::Executor): a [`Simulation`] in virtual
//! time, and a [`Pool`] of threads by the wall clock.
//!
//! Both take each step through the same five calls: [`Accelerators::prepare`], `upload`, `compute`,
//! [`Accelerators::launch`] and `complete`. A simulation lets the step's modelled time pass after
//! the second, and a pool measures the time that they take.

mod accelerators;
mod launch;
mod memory;
mod pool;
mod simulation;
pub mod virtual_time;
pub mod wall_clock;

pub(crate) use accelerators::Accelerators;
pub use launch::{Launch, ROOM_BYTES};
pub use pool::CpuLock;
pub(crate) use pool::Pool;
pub(crate) use simulation::Simulation;
