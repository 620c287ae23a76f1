//! Which applications run, how often, and when.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ferrogate_runtime::{Arrivals, Context, Error, Launch, MAX_PERIOD, ROOM_BYTES};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::{Answer, App, Body, Given, InputError};

/// The most instances in a workload.
pub const MAX_INSTANCES: usize = 100_000;
/// The most that run at once. Each is a thread, and more would only wait for the same units.
const MAX_RUNNING: usize = 256;

/// An application with its input in memory, which its instances and its clones share.
#[derive(Clone)]
pub struct Program {
    /// The application's name.
    pub name: &'static str,
    body: Arc<Body>,
    warnings: Vec<String>,
}

impl Program {
    /// Reads the file or folder `input`. With none, each instance makes a scene of its own.
    pub fn load(
        app: &dyn App,
        input: Option<&Path>,
        warn: &mut dyn FnMut(String),
    ) -> Result<Self, InputError> {
        let paths = Vec::from_iter(input.map(Path::to_owned));
        Self::of(app, &mut Given { paths: &paths, options: &[], warn })
    }

    /// As [`load`](Self::load), with any number of inputs, and with options.
    pub fn of(app: &dyn App, given: &mut Given) -> Result<Self, InputError> {
        let mut warnings = Vec::new();
        let mut body = app.load(&mut Given { warn: &mut |line| warnings.push(line), ..*given })?;
        warnings.iter().cloned().for_each(&mut given.warn);
        if body.outputs.is_empty() {
            body.outputs.extend(app.outputs().iter().map(|&name| name.to_owned()));
        }
        Ok(Self { name: app.name(), body: Arc::new(body), warnings })
    }

    /// The warnings that its inputs gave.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The names of the files in its answers.
    pub fn outputs(&self) -> &[String] {
        &self.body.outputs
    }
}

/// The instances of one program.
#[derive(Clone)]
pub struct Series {
    /// What they run.
    pub program: Program,
    /// How many there are.
    pub instances: usize,
    /// The mean time from one to the next. The first starts with the run.
    pub period: Duration,
}

/// A workload past the limits.
#[derive(Debug, thiserror::Error)]
pub enum WorkloadError {
    /// It has no instances, or too many.
    #[error("the instances must add up to between 1 and {MAX_INSTANCES}, not {0}")]
    Count(usize),
    /// A period is too long.
    #[error("a period must be at most {MAX_PERIOD:?}, not {0:?}")]
    Period(Duration),
}

/// One run of a program.
#[derive(Clone)]
pub struct Instance {
    /// The application's name.
    pub name: &'static str,
    /// Its series' position in the workload.
    pub series: usize,
    /// Its position in its series.
    pub number: usize,
    /// When it is due, after the run starts.
    pub arrival: Duration,
    body: Arc<Body>,
    seed: u64,
}

impl Instance {
    /// Runs it. Only the first of a series keeps its files.
    pub fn run(&self, context: &Context) -> Result<Answer, Error> {
        let mut answer = (self.body.run)(context, self.seed)?;
        answer.files.retain(|_| self.number == 0);
        Ok(answer)
    }
}

/// Every instance of a run, with its scene and its time of arrival.
#[derive(Clone)]
pub struct Workload {
    instances: Vec<Instance>,
}

impl Workload {
    /// The same `seed` gives the same scenes and arrivals.
    pub fn new(series: Vec<Series>, arrivals: Arrivals, seed: u64) -> Result<Self, WorkloadError> {
        Self::check_count(series.iter().map(|series| series.instances))?;
        let (mut seeds, mut instances) = (Pcg64::seed_from_u64(seed), Vec::new());
        for (series, Series { program, instances: count, period }) in series.into_iter().enumerate()
        {
            if period > MAX_PERIOD {
                return Err(WorkloadError::Period(period));
            }
            let (mut rng, mut arrival) = (Pcg64::from_rng(&mut seeds), Duration::ZERO);
            for number in 0..count {
                let (name, body, seed) = (program.name, program.body.clone(), rng.random());
                instances.push(Instance { name, series, number, arrival, body, seed });
                arrival += arrivals.gap(period, &mut rng);
            }
        }
        Ok(Self { instances })
    }

    /// Holds the series' counts to the limit, which can be done before any file is read.
    pub fn check_count(counts: impl IntoIterator<Item = usize>) -> Result<(), WorkloadError> {
        match counts.into_iter().fold(0, usize::saturating_add) {
            1..=MAX_INSTANCES => Ok(()),
            total => Err(WorkloadError::Count(total)),
        }
    }

    /// The instances, series by series.
    pub fn instances(&self) -> &[Instance] {
        &self.instances
    }

    /// What the runtime takes, in the order of [`instances`](Self::instances).
    pub fn launches(&self) -> Vec<Launch<'_, Result<Answer, Error>>> {
        self.launches_with(Instance::run)
    }

    /// As [`launches`](Self::launches), with each instance started through `run`.
    pub fn launches_with<'a, R: Send>(
        &'a self,
        run: impl FnOnce(&Instance, &Context) -> R + Copy + Send + 'a,
    ) -> Vec<Launch<'a, R>> {
        let launch = |instance: &'a Instance| {
            Launch::new(instance.name, move |context| run(instance, context))
                .arriving_at(instance.arrival)
                .needing(instance.body.bytes.max(ROOM_BYTES / MAX_RUNNING))
        };
        self.instances.iter().map(launch).collect()
    }
}
