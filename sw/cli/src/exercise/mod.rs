//! Runs a kernel through the driver and holds it to its golden model, on any bus.
//!
//! An [`Exercise`] turns a [`Request`] into a [`Trial`] before any hardware is touched, so that bad
//! input is refused at once. The trial then runs on any [`Driver`] of that design.

mod fft;
mod matmul;
mod request;
mod zip;

use anyhow::{Result, bail};
use ferrogate_driver::{Counters, Driver, Error};
use ferrogate_kernels::compare::{Accuracy, Mismatch};
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::kernel::Kernel;
pub use request::{Dtype, Noise, Request};

use crate::npy::{Array, Element, Save};

/// The exercise of each built-in kernel.
pub const BUILT_IN: &[&dyn Exercise] = &[&fft::Fft, &zip::Zip, &matmul::Matmul];

/// The software side of one kernel.
pub trait Exercise: Sync {
    /// The kernel.
    fn kernel(&self) -> &'static Kernel;

    /// Makes or reads the operands, and picks a unit of `design` for them. A default request gives
    /// a size that shows the unit's sustained rate.
    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial>;
}

/// What is asked of a unit, in words and in numbers.
#[derive(Clone, Debug)]
pub struct Workload {
    /// The unit.
    pub unit: Unit,
    /// Sizes and options, for people.
    pub description: String,
    /// The amount of work.
    pub amount: u64,
    /// What that counts, such as `samples`.
    pub counted_in: &'static str,
}

type Checked = (Box<dyn Save>, Result<Accuracy, Mismatch>);
type Run = Box<dyn Fn(&mut Driver, usize) -> Result<Checked, Error>>;

/// Operands that are ready to run.
pub struct Trial {
    /// What it asks of which unit.
    pub workload: Workload,
    /// What the user should know about the operands.
    pub notices: Vec<String>,
    run: Run,
}

/// What came of a [`Trial`].
pub struct Measurement {
    /// From the write that started the first job to the interrupt for the last.
    pub cycles: u64,
    /// The workload's amount per cycle.
    pub per_cycle: f64,
    /// What the unit counted meanwhile.
    pub counters: Counters,
    /// How the result compares with the golden model.
    pub verdict: Result<Accuracy, Mismatch>,
    /// The result.
    pub output: Box<dyn Save>,
}

impl Trial {
    /// `run` gets a driver and the unit's index, and gives the result and its comparison.
    pub fn new<T: Element>(
        workload: Workload,
        notices: Vec<String>,
        run: impl Fn(&mut Driver, usize) -> Result<(Array<T>, Result<Accuracy, Mismatch>), Error>
        + 'static,
    ) -> Self {
        let run: Run = Box::new(move |driver, unit| {
            let (output, verdict) = run(driver, unit)?;
            Ok((Box::new(output), verdict))
        });
        Self { workload, notices, run }
    }

    /// Runs it, in as many jobs as it takes.
    pub fn run(&self, driver: &mut Driver) -> Result<Measurement, Error> {
        let unit = self.workload.unit.index;
        let before = driver.counters(unit)?;
        driver.take_cycles();
        let (output, verdict) = (self.run)(driver, unit)?;
        let cycles = driver.take_cycles();
        let counters = driver.counters(unit)?.since(before);
        let per_cycle = self.workload.amount as f64 / cycles as f64;
        Ok(Measurement { cycles, per_cycle, counters, verdict, output })
    }
}

/// The units of `design` that `request` allows and that `suits`; at least one. If there is none,
/// the error names a shipped design that has such a `wanted` unit.
pub fn units<'a>(
    design: &'a Design,
    request: &Request,
    wanted: &str,
    suits: impl Fn(&Unit) -> bool,
) -> Result<Vec<&'a Unit>> {
    let allowed =
        |unit: &&Unit| request.unit.is_none_or(|index| index == unit.index) && suits(unit);
    let units: Vec<_> = design.units.iter().filter(allowed).collect();
    if units.is_empty() {
        let other = Design::all_shipped().find(|other| other.units.iter().any(&suits));
        let fix =
            other.map_or("add one".to_owned(), |other| format!("try `--design {}`", other.name));
        bail!("design `{}` has no {wanted} unit; {fix}", design.name);
    }
    Ok(units)
}
