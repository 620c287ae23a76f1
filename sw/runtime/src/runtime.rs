//! Sets a run up.

use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use ferrogate_driver::Driver;
use ferrogate_spec::design::Design;

use crate::context::Dispatch;
use crate::offload::{Device, Driven, Model};
use crate::platform::{nanoseconds, virtual_time, wall_clock};
use crate::scheduler::{Books, Estimator, Observer, Scheduler};
use crate::store::RunId;
use crate::{Context, Costs, Error, MAX_CPUS, Placement, Policy, Report, policy};

/// Where tasks run, and by which clock.
pub enum Platform<'a> {
    /// This machine's cores alone, by the wall clock.
    Cpu,
    /// Formulas for a design's accelerators and modelled CPUs, in virtual time.
    Model(&'a Design),
    /// A simulated design's accelerators and modelled CPUs, in virtual time.
    Sim(&'a mut Driver),
    /// This machine's cores and the accelerators of any driver, by the wall clock.
    Board(&'a mut Driver),
}

impl Platform<'_> {
    /// Its name for `--platform`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Model(_) => "model",
            Self::Sim(_) => "sim",
            Self::Board(_) => "board",
        }
    }

    /// Where its times come from.
    pub fn basis(&self) -> &'static str {
        match self {
            Self::Cpu | Self::Board(_) => "measured on this machine",
            Self::Model(_) => "modelled accelerators, modelled Cortex-A9",
            Self::Sim(_) => "simulated accelerators, modelled Cortex-A9",
        }
    }

    /// Whether its time is virtual.
    pub fn is_virtual(&self) -> bool {
        matches!(self, Self::Model(_) | Self::Sim(_))
    }

    /// The design whose accelerators it has.
    pub fn design(&self) -> Option<&Design> {
        match self {
            Self::Cpu => None,
            Self::Model(design) => Some(design),
            Self::Sim(driver) | Self::Board(driver) => Some(driver.design()),
        }
    }
}

/// The settings of a run.
pub struct Runtime<'a> {
    /// Where tasks run.
    pub platform: Platform<'a>,
    /// The number of CPU workers.
    pub cpus: usize,
    /// What picks the unit for each task.
    pub policy: &'a dyn Policy,
    /// What things cost on a CPU.
    pub costs: Costs,
    /// The source of a policy's random choices.
    pub seed: u64,
    /// Hears of everything as it ends. The runtime itself keeps only totals.
    pub observer: Option<Observer<'a>>,
}

/// One instance of an application. It runs on a thread of its own.
pub struct Launch<'a, R> {
    /// When it is due, after the run starts.
    pub arrival: Duration,
    pub(crate) bytes: usize,
    name: &'a str,
    body: Box<dyn FnOnce(&Context) -> R + Send + 'a>,
}

impl<'a> Runtime<'a> {
    /// Two CPUs with the Cortex-A9's costs, under the default policy.
    pub fn new(platform: Platform<'a>) -> Self {
        let (policy, costs) = (policy::BUILT_IN[0], Costs::cortex_a9());
        Self { platform, cpus: 2, policy, costs, seed: 0, observer: None }
    }

    /// The names of the CPUs, and then of the accelerators.
    pub fn unit_names(&self) -> Vec<String> {
        let cpus = (1..=self.cpus.min(MAX_CPUS)).map(|cpu| format!("cpu{cpu}"));
        let accelerators = self.platform.design().into_iter().flat_map(|design| &design.units);
        cpus.chain(accelerators.map(|unit| unit.name.clone())).collect()
    }

    /// Runs the applications and all their tasks to the end.
    pub fn run<R: Send>(self, apps: Vec<Launch<R>>) -> Result<Report<R>, Error> {
        let is_virtual = self.platform.is_virtual();
        let names: Vec<_> = apps.iter().map(|app| (app.name, nanoseconds(app.arrival))).collect();
        let mut arrivals: Vec<_> = apps.into_iter().enumerate().collect();
        arrivals.sort_by_key(|(_, launch)| launch.arrival);
        let (mut results, statistics) = self.assemble(names, |scheduler, device| match device {
            Some(device) if is_virtual => virtual_time::run(scheduler, device, arrivals),
            device => wall_clock::run(scheduler, device, arrivals),
        })?;
        results.sort_by_key(|(app, _)| *app);
        Ok(Report { results: results.into_iter().map(|(_, result)| result).collect(), statistics })
    }

    /// Hands `work` a scheduler and the platform's accelerators. `apps` are names and arrival times.
    pub(crate) fn assemble<T>(
        self,
        apps: Vec<(&str, u64)>,
        work: impl FnOnce(Scheduler, Option<&mut dyn Device>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let units = self.unit_names();
        let Self { platform, cpus, policy, costs, seed, observer } = self;
        if !(1..=MAX_CPUS).contains(&cpus) {
            return Err(Error::Cpus(cpus));
        }
        let device: Option<&mut dyn Device> = match platform {
            Platform::Cpu => None,
            Platform::Model(design) => Some(&mut Model::new(design)),
            Platform::Sim(driver) | Platform::Board(driver) => Some(&mut Driven::new(driver)),
        };
        let fabric = device.as_ref().map(|device| (device.design(), device.room()));
        let placement = Placement::new(cpus, fabric.map_or(&[], |(design, _)| &design.units), seed);
        let estimator = Estimator::new(RunId::new(), costs, fabric, policy.is_adaptive());
        let books = Books::new(units, apps.into_iter(), observer);
        work(Scheduler::new(policy, placement, estimator, books), device)
    }
}

impl<'a, R: Send> Launch<'a, R> {
    /// An instance that starts with the run.
    pub fn new(name: &'a str, body: impl FnOnce(&Context) -> R + Send + 'a) -> Self {
        Self { arrival: Duration::ZERO, bytes: 0, name, body: Box::new(body) }
    }

    /// The same instance, starting later.
    pub fn arriving_at(self, arrival: Duration) -> Self {
        Self { arrival, ..self }
    }

    /// The same instance, which holds about that much memory. Once due, it waits its turn until
    /// it fits beside the running ones in [`ROOM_BYTES`](crate::ROOM_BYTES).
    pub fn needing(self, bytes: usize) -> Self {
        Self { bytes, ..self }
    }

    pub(crate) fn spawn<'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        run: RunId,
        app: usize,
        dispatch: impl Dispatch + Send + 'scope,
    ) -> Result<Running<'scope, R>, Error>
    where
        'a: 'scope,
        R: 'scope,
    {
        let builder = thread::Builder::new().name(self.name.replace('\0', " "));
        let thread =
            builder.spawn_scoped(scope, move || (self.body)(&Context::new(run, app, &dispatch)));
        Ok(Running { app, thread: thread.map_err(Error::from_spawn)? })
    }
}

/// An application's thread.
pub(crate) struct Running<'scope, R> {
    app: usize,
    thread: ScopedJoinHandle<'scope, R>,
}

/// An application's position in the run, and what it returned.
pub(crate) type Ended<R> = (usize, Result<R, Error>);

impl<R> Running<'_, R> {
    pub fn has_ended(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn join(self) -> Ended<R> {
        (self.app, self.thread.join().map_err(Error::from_panic))
    }
}
