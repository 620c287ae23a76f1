//! A piece of work with its inputs, before and after it is submitted.

use std::hash::BuildHasher;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use ferrogate_spec::design::Unit;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::array::words;
use crate::offload::Canvas;
use crate::placement::Booking;
use crate::routine::AnyRoutine;
use crate::scheduler::Due;
use crate::store::{Promise, RunId, Store};
use crate::{Array, Costs, Demand, Error, Routine};

/// Work that gives a `T`. The constructors in [`tasks`](crate::tasks) make the built-in kinds.
#[must_use = "a task runs only when it is given to a `Context`"]
pub struct Task<T> {
    pub(crate) pending: Pending,
    pub(crate) claim: Claim<T>,
}

/// How a handle comes by its result once the task has succeeded.
pub(crate) enum Claim<T> {
    Known(T),
    Sent(Receiver<T>),
}

impl<T> Task<T> {
    /// Pins it to a unit, whatever the policy. Units are numbered as in
    /// [`Runtime::unit_names`](crate::Runtime::unit_names).
    ///
    /// An application's pinned tasks start on each unit in the order of their submission. A CPU
    /// still takes over one that its accelerator cannot do.
    pub fn on(mut self, unit: usize) -> Self {
        self.pending.receipt.pin = Some(unit);
        self
    }

    /// Its time on one CPU core by the cost model, in nanoseconds.
    pub fn cpu_ns(&self, costs: &Costs) -> f64 {
        self.pending.work.cpu_ns(costs)
    }

    /// What its job takes on `unit`, if that can run it.
    pub fn demand(&self, unit: &Unit) -> Option<Demand> {
        let is_sound = self.pending.output.0.outcome().is_none();
        self.pending.work.routine().filter(|_| is_sound)?.demand(unit, 1)
    }
}

impl<T: crate::Element> Task<Array<T>> {
    /// The same task, with its result [cast](Array::cast) to another type.
    pub fn cast<U: crate::Element>(self) -> Task<Array<U>> {
        let result = Array::of(Arc::clone(&self.pending.output.0));
        Task { pending: self.pending, claim: Claim::Known(result) }
    }

    /// Applies `routine` to `inputs`. If they do not suit it, the task fails when it is submitted.
    pub fn of<R: Routine<Output = T>>(routine: R, inputs: Vec<Array<R::Input>>) -> Self {
        Self::shared(Arc::new(routine), inputs)
    }

    /// The same for a routine that several tasks use.
    pub fn shared<R: Routine<Output = T>>(routine: Arc<R>, inputs: Vec<Array<R::Input>>) -> Self {
        let length = routine.check(&inputs);
        let output_words = length.as_ref().map_or(0, |length| length.saturating_mul(words::<T>()));
        let inputs = inputs.into_iter().map(|input| input.store).collect();
        let pending = Order::pending(Work::Routine(routine), inputs, output_words);
        if let Err(message) = length {
            pending.output.settle(Err(Error::Invalid(message)));
        }
        Self { claim: Claim::Known(Array::of(Arc::clone(&pending.output.0))), pending }
    }
}

/// Takes the inputs, and the output to fill.
pub(crate) type Body = Box<dyn FnOnce(&[&[u32]], &mut [u32]) + Send>;

/// A smaller array is made at home. Copying it lets it share a job, which saves more than it costs.
pub(crate) const IN_PLACE_BYTES: usize = 16 << 10;

/// Most tasks have few inputs, and these then need no allocation.
pub(crate) type Few<T> = SmallVec<[T; 2]>;

/// What a task does, apart from any data.
#[derive(Clone)]
pub(crate) enum Work {
    Routine(Arc<dyn AnyRoutine>),
    Stage {
        name: &'static str,
        flops: usize,
    },
    /// Copies its input home, or has its body do the copy. It is the runtime's own, so neither
    /// placed nor logged.
    Fetch,
}

impl Work {
    pub fn routine(&self) -> Option<&dyn AnyRoutine> {
        match self {
            Self::Routine(routine) => Some(&**routine),
            _ => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Routine(routine) => routine.name(),
            Self::Stage { name, .. } => name,
            Self::Fetch => "fetch",
        }
    }

    /// What it declares, if it is a stage.
    pub fn flops(&self) -> usize {
        if let Self::Stage { flops, .. } = self { *flops } else { 0 }
    }

    pub fn cpu_ns(&self, costs: &Costs) -> f64 {
        match self {
            Self::Routine(routine) => routine.cpu_ns(costs),
            Self::Stage { flops, .. } => *flops as f64 * costs.flop,
            Self::Fetch => 0.0,
        }
    }

    /// Equal for work that costs the same.
    pub fn fingerprint(&self) -> u64 {
        match self {
            Self::Routine(routine) => routine.fingerprint(),
            Self::Stage { name, flops } => FxBuildHasher.hash_one((name, flops)),
            Self::Fetch => 0,
        }
    }
}

/// A task that has not ended. It is boxed, so that long queues move and touch little memory.
pub(crate) type Pending = Box<Order>;

/// A task without its type.
pub(crate) struct Order {
    pub work: Work,
    /// A stage's code. A replayed stage has none.
    pub body: Option<Body>,
    pub inputs: Few<Arc<Store>>,
    pub output: Promise,
    /// Where a CPU is to make the output, if not at home.
    pub canvas: Option<Box<Canvas>>,
    pub receipt: Receipt,
}

/// Whose a task is, and what has become of it so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Receipt {
    pub app: usize,
    /// Its position among that application's tasks.
    pub number: u64,
    pub submitted_ns: u64,
    pub placed_ns: u64,
    pub booking: Booking,
    pub due: Due,
    /// The most tasks that a job may hold if this one leads it.
    pub batch: usize,
    /// The unit that it goes to without a round.
    pub pin: Option<usize>,
    /// A bit for each accelerator that it may not use.
    pub barred: u32,
}

impl Receipt {
    pub fn is_barred_from(&self, unit: &Unit) -> bool {
        self.barred >> unit.index & 1 == 1
    }
}

impl Order {
    pub fn pending(work: Work, inputs: Vec<Arc<Store>>, output_words: usize) -> Pending {
        let (inputs, output) =
            (inputs.into_iter().collect(), Promise(Store::awaited(output_words)));
        Box::new(Self {
            work,
            body: None,
            inputs,
            output,
            canvas: None,
            receipt: Receipt::default(),
        })
    }

    /// The error of the first input that could not be made.
    pub fn inherited_error(&self) -> Option<Error> {
        self.inputs.iter().find_map(|input| input.outcome()?.err().cloned())
    }

    /// Whether a job is likely to read its output, which a CPU should then make in DMA memory.
    pub fn is_for_a_job(&self, run: RunId) -> bool {
        let (output, is_stage) = (&self.output.0, self.work.routine().is_none());
        output.bytes() >= IN_PLACE_BYTES
            && output.look(run, |used| used.readers > 0).unwrap_or(is_stage)
    }

    /// Whether a CPU needs anything of the accelerators' driver before it can do the work.
    pub fn needs_preparing(&self, run: RunId) -> bool {
        let is_shut = |input: &Store| input.resident(run).is_some_and(|place| !place.is_open());
        self.inputs.iter().any(|input| input.is_away() && is_shut(input)) || self.is_for_a_job(run)
    }

    /// The bytes that it copies out of DMA memory, if it is a fetch.
    pub fn fetched_bytes(&self) -> usize {
        let away = self.inputs.iter().filter(|input| input.is_away());
        if matches!(self.work, Work::Fetch) { away.map(|input| input.bytes()).sum() } else { 0 }
    }

    /// Does the work on this thread, from inputs that CPUs can see.
    pub fn run_on_cpu(&mut self) -> Result<(), Error> {
        if matches!(self.work, Work::Fetch) && self.body.is_none() {
            self.inputs.iter().for_each(|input| input.bring_home());
        }
        self.compute()?;
        match self.canvas.take().map(|canvas| canvas.seal()) {
            Some((run, place)) => self.output.0.change(run, |used| used.resident = Some(place)),
            None => self.output.0.come_home(),
        }
        Ok(())
    }

    /// Fills the output, unless the inputs are hollow or the stage is replayed.
    pub fn compute(&mut self) -> Result<(), Error> {
        let (output, routine, body) = (&self.output.0, self.work.routine(), self.body.take());
        let views: Option<Few<_>> = self.inputs.iter().map(|input| input.view()).collect();
        let Some(views) = views.filter(|_| body.is_some() || routine.is_some()) else {
            return Ok(());
        };
        let inputs: Few<&[u32]> = views.iter().map(|view| &**view).collect();
        let work = |output: &mut [u32], is_zeroed: bool| match (body, routine) {
            (Some(body), _) => {
                if !is_zeroed {
                    output.fill(0);
                }
                body(&inputs, output);
            }
            (None, routine) => routine.into_iter().for_each(|it| it.compute(&inputs, output)),
        };
        let run = || match self.canvas.as_mut().and_then(|canvas| canvas.words()) {
            Some(words) => work(words, false),
            None => {
                let mut contents = bytemuck::try_zeroed_vec(output.words).unwrap_or_else(|()| {
                    panic!("a result of {} bytes does not fit in memory", output.bytes())
                });
                work(&mut contents, true);
                output.fill(contents);
            }
        };
        catch_unwind(AssertUnwindSafe(run)).map_err(Error::from_panic)
    }
}
