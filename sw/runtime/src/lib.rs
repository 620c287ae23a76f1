//! Schedules tasks across CPU workers and accelerators.
//!
//! An application is a function of a [`Context`], to which it gives [`Task`]s. A [`Policy`] picks
//! the unit for each, and the result does not depend on the choice beyond the kernel's accuracy.
//!
//! ```
//! use ferrogate_runtime::tasks::{Fft, Operation, Zip};
//! use ferrogate_runtime::{Complex32, Error, Launch, Platform, Runtime};
//!
//! let app = Launch::new("filter", |context| {
//!     let spectrum = context.submit(Fft::forward(vec![Complex32::ONE; 64]));
//!     let doubled = context.submit(Zip::of(Operation::Mul, spectrum, vec![Complex32::from(2.0)]));
//!     let signal = context.call(Fft::inverse(doubled))?;
//!     Ok::<_, Error>(context.read(&signal)?[0])
//! });
//! let mut report = Runtime::new(Platform::Cpu).run(vec![app])?;
//! assert_eq!(report.results.remove(0)??.re, 2.0);
//! # Ok::<(), Error>(())
//! ```

mod array;
mod arrivals;
pub mod calibration;
mod context;
mod costs;
mod demand;
mod error;
mod event;
mod offload;
mod placement;
mod platform;
pub mod policy;
pub mod remote;
mod report;
mod routine;
mod runtime;
mod scheduler;
mod script;
mod store;
mod task;
pub mod tasks;

pub use array::{Array, Element};
pub use arrivals::{Arrivals, MAX_PERIOD};
pub use context::{Context, Handle};
pub use costs::Costs;
pub use demand::{Demand, Flow, Phase, Step};
pub use error::Error;
pub use event::{AppRecord, DrivingRecord, Event, RoundRecord, TaskRecord};
pub use ferrogate_driver::Complex32;
pub use placement::{MAX_CPUS, Placement};
pub use platform::ROOM_BYTES;
pub use policy::Policy;
pub use report::{Report, Rerun, Statistics};
pub use routine::Routine;
pub use runtime::{Launch, Platform, Runtime};
pub use script::Script;
pub use task::Task;
