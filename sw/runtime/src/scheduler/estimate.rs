//! Works out what a task would take on each unit, given where its inputs are.

use std::hash::{Hash, Hasher};

use ferrogate_spec::design::{Design, Engines, Unit};
use rustc_hash::FxHasher;

use super::experience::{Experience, Fate};
use super::graph::Graph;
use crate::offload::Trip;
use crate::policy::{Offload, Ready};
use crate::store::{RunId, Store, Use};
use crate::task::{IN_PLACE_BYTES, Pending, Work};
use crate::{Costs, Demand, MAX_CPUS};

/// How many tasks further along its chain a task's estimate looks.
const LOOKAHEAD: usize = 4;
/// The most output that tasks are merged into. Copying that much takes a hundred times as long as
/// a job's fixed costs, and more would only keep a core from other work for longer.
const BATCH_BYTES: usize = 256 << 10;
/// Merged jobs leave room in DMA memory for this many of their kind.
const BATCHES_IN_MEMORY: usize = 8;
/// A job fills its port if it takes no more than this many cycles for each beat.
const FULL_PORT: f64 = 1.25;
/// A task is small if a CPU does it in the time of this many interrupts.
const SMALL_TASK_INTERRUPTS: f64 = 10.0;

/// What stands between an array and its next reader.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Whereabouts {
    /// A job needs a copy and a sync.
    AtHome,
    /// A job needs a sync.
    FromCpu,
    /// A CPU needs a sync.
    FromJob,
    /// Nothing, or it has yet to be made.
    AtHand,
}

pub(crate) struct Estimator {
    pub run: RunId,
    pub costs: Costs,
    /// Those that feed the accelerators.
    pub(super) cpus: usize,
    accelerators: Vec<Unit>,
    engines: Vec<Engines>,
    clock_period_ns: f64,
    dma_bytes: usize,
    experience: Experience,
    learns: bool,
}

impl Estimator {
    /// `fabric` is the design, and the DMA memory that it has.
    pub fn new(run: RunId, costs: Costs, fabric: Option<(&Design, usize)>, learns: bool) -> Self {
        let accelerators = fabric.map_or(Vec::new(), |(design, _)| design.units.clone());
        Self {
            run,
            costs,
            cpus: MAX_CPUS,
            engines: fabric.map_or(Vec::new(), |(design, _)| design.engines()),
            clock_period_ns: fabric.map_or(0.0, |(design, _)| design.clock_period_ns().into()),
            dma_bytes: fabric.map_or(0, |(_, bytes)| bytes),
            experience: Experience::new(accelerators.len()),
            // With CPUs alone there is no choice that better estimates would change.
            learns: learns && fabric.is_some(),
            accelerators,
        }
    }

    /// Keeps count of the tasks that would share the upload of an array.
    pub(super) fn count_readers(&self, task: &Pending, change: isize) {
        if self.may_offload(task) {
            for input in &task.inputs {
                input.change(self.run, |used| {
                    used.readers = used.readers.saturating_add_signed(change)
                });
            }
        }
    }

    pub(super) fn is_small(&self, cpu_ns: f64) -> bool {
        cpu_ns < SMALL_TASK_INTERRUPTS * self.costs.interrupt
    }

    /// Whether a task loses little by waiting for others of its kind: it is too small for a job of
    /// its own, and holds no DMA memory.
    pub(super) fn can_wait(&self, task: &Pending) -> bool {
        self.is_small(task.work.cpu_ns(&self.costs))
            && task.inputs.iter().all(|input| input.is_at_home())
    }

    /// About how long a task takes on the unit that is quickest at it.
    pub(super) fn latency_ns(&self, task: &Pending) -> u64 {
        let job_ns = |unit| {
            let cycles = task.work.routine()?.demand(unit, 1)?.cycles;
            Some(cycles as f64 * self.clock_period_ns + self.sync_ns(&task.output.0))
        };
        self.accelerators.iter().filter_map(job_ns).fold(task.work.cpu_ns(&self.costs), f64::min)
            as u64
    }

    /// Equal for tasks whose estimates are.
    pub(super) fn class(&self, task: &Pending, graph: &Graph) -> u64 {
        let mut hasher = FxHasher::default();
        task.work.fingerprint().hash(&mut hasher);
        if !self.accelerators.is_empty() {
            task.receipt.barred.hash(&mut hasher);
            graph.next(task).map(|next| next.work.fingerprint()).hash(&mut hasher);
            task.inputs
                .iter()
                .for_each(|input| (input.words, self.whereabouts(input)).hash(&mut hasher));
        }
        hasher.finish()
    }

    pub fn estimate(&self, task: &Pending, graph: &Graph) -> Ready {
        self.estimate_chain(task, graph, LOOKAHEAD)
    }

    pub(super) fn learn_cpu(&mut self, work: &Work, compute_ns: u64) {
        if self.learns {
            self.experience.of_cpu(work.name(), work.cpu_ns(&self.costs), compute_ns);
        }
    }

    /// Notes what follows the work that makes a task's inputs, and marks its output for the same.
    pub(super) fn learn_sequel(&mut self, task: &Pending) {
        if self.learns {
            for &work in task.inputs.iter().filter_map(|input| input.fingerprint.get()) {
                let is_fetch = matches!(task.work, Work::Fetch);
                self.experience
                    .of_sequel(work, Fate::certain(task.work.routine().is_none(), is_fetch));
            }
            if self.may_offload(task) {
                task.output.0.fingerprint.get_or_init(|| task.work.fingerprint());
            }
        }
    }

    /// `compute_ns` is the unit's time, unless the job failed.
    pub(super) fn learn_job(&mut self, trip: &Trip, compute_ns: Option<u64>, now: u64) {
        if self.learns {
            let expected_ns = trip.demand.cycles as f64 * self.clock_period_ns;
            self.experience.of_copies(trip.modelled_copy_ns, trip.copy_ns);
            match compute_ns {
                Some(compute_ns) => {
                    self.experience.of_job(trip.accelerator, expected_ns, compute_ns)
                }
                None => self.experience.of_failure(trip.accelerator, now - trip.started_ns),
            }
        }
    }

    pub(super) fn forget_a_little(&mut self) {
        self.experience.fade();
    }

    fn may_offload(&self, task: &Pending) -> bool {
        !self.accelerators.is_empty() && task.work.routine().is_some()
    }

    fn estimate_chain(&self, task: &Pending, graph: &Graph, lookahead: usize) -> Ready {
        let shut =
            task.inputs.iter().filter(|input| self.whereabouts(input) == Whereabouts::FromJob);
        let fetch_ns: f64 = shut.map(|input| self.sync_ns(input)).sum();
        let cpu_ns =
            task.work.cpu_ns(&self.costs) * self.experience.cpu(task.work.name()) + fetch_ns;
        if !self.may_offload(task) {
            return Ready { count: 1, cpu_ns, ..Ready::default() };
        }
        let next = graph.next(task).filter(|_| lookahead > 0);
        let output = &task.output.0;
        let fate = self.known_fate(output).unwrap_or(self.experience.fate(task.work.fingerprint()));
        let copy_ns = if output.bytes() < IN_PLACE_BYTES { self.copy_ns(output) } else { 0.0 };
        Ready {
            count: 1,
            cpu_ns,
            offloads: self.accelerators.iter().map(|unit| self.offload(task, unit)).collect(),
            to_job_ns: copy_ns + self.sync_ns(output),
            from_job_ns: self.sync_ns(output),
            return_ns: self.return_ns(output, fate),
            next: next.map(|next| self.estimate_chain(next, graph, lookahead - 1).into()),
        }
    }

    fn offload(&self, task: &Pending, unit: &Unit) -> Option<Offload> {
        if task.receipt.is_barred_from(unit) {
            return None;
        }
        let (routine, output) = (task.work.routine()?, &task.output.0);
        let bytes = task
            .inputs
            .iter()
            .map(|input| input.bytes())
            .fold(output.bytes(), usize::saturating_add);
        let cycles = |tasks| Some(routine.demand(unit, tasks)?.cycles as f64);
        let demand = (bytes <= self.dma_bytes).then(|| routine.demand(unit, 1))??;
        let alone = demand.cycles as f64;
        let most = (BATCH_BYTES / output.bytes().max(1))
            .min(self.dma_bytes / BATCHES_IN_MEMORY / bytes.max(1));
        let merged = (most > 1).then(|| cycles(most)).flatten();
        let each = merged.map_or(alone, |merged| (merged - alone) / (most - 1) as f64);

        let (mut upload_ns, mut syncs) = (0.0, 1.0);
        for input in &task.inputs {
            let copy_ns = match self.whereabouts(input) {
                Whereabouts::AtHome => self.copy_ns(input),
                Whereabouts::FromCpu => 0.0,
                Whereabouts::FromJob | Whereabouts::AtHand => continue,
            };
            let readers = input.look(self.run, |used| used.readers).unwrap_or(0).max(1) as f64;
            upload_ns += (copy_ns + self.sync_ns(input)) / readers;
            syncs += 1.0 / readers;
        }
        if self.learns
            && task.receipt.pin.is_none()
            && self.is_spare(unit, task, &demand, upload_ns)
        {
            return None;
        }
        let Costs { submit, interrupt, sync_call, .. } = self.costs;
        let cycle_ns = self.clock_period_ns * self.experience.unit(unit.index);
        Some(Offload {
            upload_ns,
            download_ns: self.known_fate(output).map_or(0.0, |fate| self.return_ns(output, fate)),
            job_ns: submit + interrupt + syncs * sync_call + self.experience.lost_ns(unit.index),
            compute_ns: each * cycle_ns,
            latency_ns: (alone - each) * cycle_ns,
            batch: merged.map_or(1, |_| most),
        })
    }

    /// Whether such jobs are better left to an earlier unit of the same kind on the same ports. A
    /// second unit adds nothing if the first fills those, or is done before the CPUs can feed it again.
    fn is_spare(&self, unit: &Unit, task: &Pending, demand: &Demand, upload_ns: f64) -> bool {
        let beats = demand.reads.iter().chain(&demand.writes).max().copied().unwrap_or(0);
        let slack_ns = (demand.cycles as f64 - beats as f64 * FULL_PORT) * self.clock_period_ns;
        let read_ports = |unit: &Unit| {
            self.engines[unit.index].readers.iter().fold(0, |set, &port| set | 1 << port as u8)
        };
        let stands_in = |other: &Unit| {
            (other.kernel, &other.settings) == (unit.kernel, &unit.settings)
                && !task.receipt.is_barred_from(other)
                && read_ports(other) == read_ports(unit)
                && self.experience.lost_ns(other.index) < self.costs.interrupt
        };
        let feeding_ns = 2.0 * self.costs.interrupt + upload_ns / self.cpus as f64;
        slack_ns < feeding_ns && self.accelerators[..unit.index].iter().any(stands_in)
    }

    fn whereabouts(&self, array: &Store) -> Whereabouts {
        if self.accelerators.is_empty() || array.outcome().is_none() {
            return Whereabouts::AtHand;
        }
        match array.resident(self.run) {
            None => Whereabouts::AtHome,
            Some(place) if place.is_dirty() => Whereabouts::FromCpu,
            Some(place) if place.is_open() || array.is_at_home() => Whereabouts::AtHand,
            Some(_) => Whereabouts::FromJob,
        }
    }

    /// What will become of `output`, if a CPU is already waiting for it.
    fn known_fate(&self, output: &Store) -> Option<Fate> {
        let known =
            |used: &Use| used.wanted_at_home.then(|| Fate::certain(true, used.wanted_copied));
        output.look(self.run, known).flatten()
    }

    fn return_ns(&self, output: &Store, Fate { synced, copied }: Fate) -> f64 {
        synced * self.sync_ns(output) + copied * self.copy_ns(output)
    }

    fn copy_ns(&self, array: &Store) -> f64 {
        self.costs.copy_ns(array.bytes()) * self.experience.copies()
    }

    /// As part of a larger buffer. The call counts towards the job.
    fn sync_ns(&self, array: &Store) -> f64 {
        array.bytes() as f64 * self.costs.sync_byte * self.experience.copies()
    }
}
