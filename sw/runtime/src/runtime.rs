//! Sets a run up.

use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use ferrogate_driver::Driver;

use crate::context::Dispatch;
use crate::platform::{virtual_time, wall_clock};
use crate::scheduler::Scheduler;
use crate::{Context, Costs, Error, MAX_CPUS, Policy, Report, TaskRecord, policy};

pub(crate) type Observer<'a> = &'a mut (dyn FnMut(TaskRecord) + Send);

/// Where tasks run, and by which clock.
pub enum Platform<'a> {
    /// This machine's cores alone, by the wall clock.
    Cpu,
    /// A simulated design's accelerators and modelled CPUs, in virtual time. A run repeats exactly.
    Sim(&'a mut Driver),
}

/// The settings of a run.
pub struct Runtime<'a> {
    /// Where tasks run.
    pub platform: Platform<'a>,
    /// The number of CPU workers.
    pub cpus: usize,
    /// What picks the unit for each task.
    pub policy: &'a dyn Policy,
    /// What tasks cost on a CPU.
    pub costs: Costs,
    /// Hears of each task as it ends. The runtime itself keeps only totals.
    pub observer: Option<Observer<'a>>,
}

/// One instance of an application. It runs on a thread of its own.
pub struct Launch<'a, R> {
    /// When it starts, after the run does.
    pub arrival: Duration,
    name: &'a str,
    body: Box<dyn FnOnce(&Context) -> R + Send + 'a>,
}

impl<'a> Runtime<'a> {
    /// Two CPUs with the Cortex-A9's costs, under the default policy.
    pub fn new(platform: Platform<'a>) -> Self {
        let (policy, costs) = (policy::BUILT_IN[0], Costs::cortex_a9());
        Self { platform, cpus: 2, policy, costs, observer: None }
    }

    /// Runs the applications and all their tasks to the end.
    pub fn run<R: Send>(self, apps: Vec<Launch<R>>) -> Result<Report<R>, Error> {
        let Self { platform, cpus, policy, costs, observer } = self;
        if !(1..=MAX_CPUS).contains(&cpus) {
            return Err(Error::Cpus(cpus));
        }
        let mut arrivals: Vec<_> = apps.into_iter().enumerate().collect();
        arrivals.sort_by_key(|(_, launch)| launch.arrival);
        let (mut results, statistics) = match platform {
            Platform::Cpu => {
                wall_clock::run(Scheduler::new(cpus, None, costs, policy, observer), arrivals)?
            }
            Platform::Sim(driver) => {
                let scheduler = Scheduler::new(cpus, Some(driver), costs, policy, observer);
                virtual_time::run(scheduler, driver, arrivals)?
            }
        };
        results.sort_by_key(|(app, _)| *app);
        Ok(Report { results: results.into_iter().map(|(_, result)| result).collect(), statistics })
    }
}

impl<'a, R: Send> Launch<'a, R> {
    /// An instance that starts with the run.
    pub fn new(name: &'a str, body: impl FnOnce(&Context) -> R + Send + 'a) -> Self {
        Self { arrival: Duration::ZERO, name, body: Box::new(body) }
    }

    /// The same instance, starting later.
    pub fn arriving_at(self, arrival: Duration) -> Self {
        Self { arrival, ..self }
    }

    pub(crate) fn spawn<'scope>(
        self,
        scope: &'scope Scope<'scope, '_>,
        app: usize,
        dispatch: impl Dispatch + Send + 'scope,
    ) -> Result<Running<'scope, R>, Error>
    where
        'a: 'scope,
        R: 'scope,
    {
        let builder = thread::Builder::new().name(self.name.replace('\0', " "));
        let thread =
            builder.spawn_scoped(scope, move || (self.body)(&Context::new(app, &dispatch)));
        Ok(Running { app, thread: thread.map_err(Error::Thread)? })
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
    pub fn join(self) -> Ended<R> {
        (self.app, self.thread.join().map_err(Error::from_panic))
    }
}
