//! Works out what a task would take on each unit, given where its inputs are.

use std::hash::{Hash, Hasher};

use ferrogate_spec::design::{Design, Unit};
use rustc_hash::FxHasher;

use super::experience::Experience;
use super::graph::Graph;
use crate::Costs;
use crate::offload::Trip;
use crate::policy::{Offload, Ready};
use crate::store::{RunId, Store};
use crate::task::{Pending, Work};

/// How many tasks further along its chain a task's estimate looks.
const LOOKAHEAD: usize = 4;
/// The most output that tasks are merged into. Copying that much takes a hundred times as long as
/// a job's fixed costs, and more would only keep a core from other work for longer.
const BATCH_BYTES: usize = 256 << 10;
/// Merged jobs leave room in DMA memory for this many of their kind.
const BATCHES_IN_MEMORY: usize = 8;
/// A task is small if a CPU does it in the time of this many interrupts.
const SMALL_TASK_INTERRUPTS: f64 = 10.0;
/// A stage is long if it takes the time of this many.
const LONG_STAGE_INTERRUPTS: f64 = 50.0;

pub(crate) struct Estimator {
    pub run: RunId,
    pub costs: Costs,
    accelerators: Vec<Unit>,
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

    /// Whether a task loses nothing by waiting while the CPUs have work: it needs one of them, or it
    /// is too small for a job of its own and holds no DMA memory.
    pub(super) fn can_wait(&self, task: &Pending) -> bool {
        !self.may_offload(task)
            || task.work.cpu_ns(&self.costs) < SMALL_TASK_INTERRUPTS * self.costs.interrupt
                && task.inputs.iter().all(|input| input.is_at_home())
    }

    pub(super) fn is_long_stage(&self, work: &Work) -> bool {
        work.routine().is_none()
            && work.cpu_ns(&self.costs) > LONG_STAGE_INTERRUPTS * self.costs.interrupt
    }

    /// Equal for tasks whose estimates are.
    pub(super) fn class(&self, task: &Pending, graph: &Graph) -> u64 {
        let mut hasher = FxHasher::default();
        task.work.fingerprint().hash(&mut hasher);
        if !self.accelerators.is_empty() {
            graph.next(task).map(|next| next.work.fingerprint()).hash(&mut hasher);
            task.inputs.iter().for_each(|input| (input.words, input.is_away()).hash(&mut hasher));
        }
        hasher.finish()
    }

    pub(super) fn estimate(&self, task: &Pending, graph: &Graph) -> Ready {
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
                self.experience.of_sequel(work, task.work.routine().is_none());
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
        let away = task.inputs.iter().filter(|input| input.is_away());
        let fetch_ns: f64 = away.map(|input| self.move_ns(input)).sum();
        let cpu_ns =
            task.work.cpu_ns(&self.costs) * self.experience.cpu(task.work.name()) + fetch_ns;
        if !self.may_offload(task) {
            return Ready { count: 1, cpu_ns, ..Ready::default() };
        }
        let next = graph.next(task).filter(|_| lookahead > 0);
        Ready {
            count: 1,
            cpu_ns,
            offloads: self.accelerators.iter().map(|unit| self.offload(task, unit)).collect(),
            move_output_ns: self.move_ns(&task.output.0),
            chance_of_return: match task.output.0.is_wanted_at_home(self.run) {
                true => 1.0,
                false => self.experience.chance_of_return(task.work.fingerprint()),
            },
            next: next.map(|next| self.estimate_chain(next, graph, lookahead - 1).into()),
        }
    }

    fn offload(&self, task: &Pending, unit: &Unit) -> Option<Offload> {
        let (routine, output) = (task.work.routine()?, &task.output.0);
        let bytes = task
            .inputs
            .iter()
            .map(|input| input.bytes())
            .fold(output.bytes(), usize::saturating_add);
        let cycles = |tasks| Some(routine.demand(unit, tasks)?.cycles as f64);
        let alone = (bytes <= self.dma_bytes).then(|| cycles(1))??;
        let most = (BATCH_BYTES / output.bytes().max(1))
            .min(self.dma_bytes / BATCHES_IN_MEMORY / bytes.max(1));
        let merged = (most > 1).then(|| cycles(most)).flatten();
        let each = merged.map_or(alone, |merged| (merged - alone) / (most - 1) as f64);

        let (mut upload_ns, mut syncs) = (0.0, 1.0);
        for input in task.inputs.iter().filter(|input| input.is_at_home()) {
            let used = input.look(self.run, |used| (used.resident.is_some(), used.readers));
            if let (false, readers) = used.unwrap_or_default() {
                upload_ns += self.move_ns(input) / readers.max(1) as f64;
                syncs += 1.0 / readers.max(1) as f64;
            }
        }
        let wanted_at_home = output.is_wanted_at_home(self.run);
        let Costs { submit, interrupt, sync_call, .. } = self.costs;
        let cycle_ns = self.clock_period_ns * self.experience.unit(unit.index);
        Some(Offload {
            upload_ns,
            download_ns: if wanted_at_home { self.move_ns(output) } else { 0.0 },
            job_ns: submit + interrupt + syncs * sync_call + self.experience.lost_ns(unit.index),
            compute_ns: each * cycle_ns,
            latency_ns: (alone - each) * cycle_ns,
            batch: merged.map_or(1, |_| most),
        })
    }

    fn move_ns(&self, array: &Store) -> f64 {
        self.costs.transfer_ns(array.bytes()) * self.experience.copies()
    }
}
