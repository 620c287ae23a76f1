//! How a kernel joins the runtime.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ferrogate_driver::{self as driver, Driver, Job};
use ferrogate_spec::design::Unit;

use crate::{Costs, Error};

/// Work that owns its inputs, and that a CPU and perhaps some accelerators can do.
pub trait Task: Send + 'static {
    /// Its result.
    type Output: Send + 'static;

    /// Its name in traces.
    fn name(&self) -> &'static str;

    /// Says what is wrong with its operands. The other methods are called only if nothing is.
    fn check(&self) -> Result<(), String> {
        Ok(())
    }

    /// Its time on one CPU core, in nanoseconds.
    fn cpu_ns(&self, costs: &Costs) -> f64;

    /// Does the work on the calling thread.
    fn run_on_cpu(self) -> Self::Output;

    /// What it would take on `unit`, if that unit can do it in one job.
    fn offload(&self, _unit: &Unit) -> Option<Offload> {
        None
    }

    /// Copies its inputs into DMA memory, for a unit that [`offload`](Self::offload) accepted. The
    /// task keeps its own, so that a CPU can still do the work if the job fails.
    fn stage(&self, driver: &mut Driver) -> Result<Staged<Self::Output>, driver::Error> {
        let (design, wanted) = (driver.design().name.clone(), format!("unit for {}", self.name()));
        Err(driver::Error::NoUnit { design, wanted })
    }
}

/// What a task would take on an accelerator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offload {
    /// An estimate of the job's cycles.
    pub cycles: u64,
    /// The DMA buffers that it uses.
    pub buffers: usize,
    /// The bytes that the CPU writes into them.
    pub bytes_in: usize,
    /// The bytes that the CPU reads back.
    pub bytes_out: usize,
}

type Collect<T> = Box<dyn FnOnce(&mut Driver) -> Result<T, driver::Error>>;

/// A task that is ready for an accelerator.
pub struct Staged<T> {
    pub(crate) job: Box<dyn Job>,
    pub(crate) collect: Collect<T>,
}

impl<T> Staged<T> {
    /// `collect` fetches the result once `job` has succeeded.
    pub fn new(
        job: impl Job + 'static,
        collect: impl FnOnce(&mut Driver) -> Result<T, driver::Error> + 'static,
    ) -> Self {
        Self { job: Box::new(job), collect: Box::new(collect) }
    }
}

pub(crate) type AnyOutput = Box<dyn Any + Send>;

/// A [`Task`] whose type the queues need not know.
pub(crate) trait AnyTask: Send {
    fn cpu_ns(&self, costs: &Costs) -> u64;
    fn run_on_cpu(self: Box<Self>) -> Result<AnyOutput, Error>;
    fn offload(&self, unit: &Unit) -> Option<Offload>;
    fn stage(&self, driver: &mut Driver) -> Result<Staged<AnyOutput>, driver::Error>;
}

impl<T: Task> AnyTask for T {
    fn cpu_ns(&self, costs: &Costs) -> u64 {
        Task::cpu_ns(self, costs) as u64
    }

    fn run_on_cpu(self: Box<Self>) -> Result<AnyOutput, Error> {
        let run = || Box::new(Task::run_on_cpu(*self)) as AnyOutput;
        catch_unwind(AssertUnwindSafe(run)).map_err(Error::from_panic)
    }

    fn offload(&self, unit: &Unit) -> Option<Offload> {
        Task::offload(self, unit)
    }

    fn stage(&self, driver: &mut Driver) -> Result<Staged<AnyOutput>, driver::Error> {
        let Staged { job, collect } = Task::stage(self, driver)?;
        Ok(Staged { job, collect: Box::new(|driver| Ok(Box::new(collect(driver)?))) })
    }
}
