//! Everything that a kernel function, a kernel's software and an application need in scope. For hardware, there is
//! `ferrogate::hw::prelude`.

pub use anyhow;
pub use ferrogate_apps::{Answer, App, Body};
pub use ferrogate_driver::kernels::job;
pub use ferrogate_driver::{Job, JobError, Plan, View};
pub use ferrogate_function::prelude::*;
pub use ferrogate_runtime::tasks::Tasks;
pub use ferrogate_runtime::{Array, Context, Costs, Demand, Routine, Task, tasks};
pub use ferrogate_spec::design::{Design, Unit};
pub use ferrogate_spec::kernel::Kernel;

pub use crate::exercise::{Exercise, Request, Trial};
