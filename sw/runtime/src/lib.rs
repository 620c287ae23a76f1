//! Schedules tasks across CPU workers and accelerators.
//!
//! An application is a function of a [`Context`], to which it gives [`Task`]s. A [`Policy`] picks
//! the unit for each, and the result does not depend on the choice beyond the kernel's accuracy.
//!
//! ```
//! use ferrogate_runtime::tasks::Fft;
//! use ferrogate_runtime::{Complex32, Launch, Platform, Runtime};
//!
//! let app = Launch::new("impulse", |context| context.call(Fft::forward(vec![Complex32::ONE; 64])));
//! let mut report = Runtime::new(Platform::Cpu).run(vec![app])?;
//! let spectrum = report.results.remove(0)??;
//! assert_eq!(spectrum[0].re, 64.0);
//! # Ok::<(), ferrogate_runtime::Error>(())
//! ```

mod context;
mod costs;
mod error;
mod placement;
mod platform;
pub mod policy;
mod report;
mod runtime;
mod scheduler;
mod task;
pub mod tasks;

pub use context::{Context, Handle};
pub use costs::Costs;
pub use error::Error;
pub use ferrogate_driver::Complex32;
pub use placement::{MAX_CPUS, Placement};
pub use policy::Policy;
pub use report::{Report, Rerun, Statistics, TaskRecord};
pub use runtime::{Launch, Platform, Runtime};
pub use task::{Offload, Staged, Task};
