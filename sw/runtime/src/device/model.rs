//! Accelerators as formulas: results from the CPU kernels, time from each job's [`Demand`].
//!
//! [`Demand`]: crate::Demand

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ferrogate_spec::design::{Design, Engines};
use ferrogate_spec::registers::DMA_MEMORY;

use super::ports::{self, Traffic};
use super::progress::{Activity, Progress};
use super::{Device, Fault, Writer};
use crate::block::{Block, WORD_BYTES};
use crate::demand::Phase;
use crate::error::Error;
use crate::executor::Job;

pub(crate) struct Model<'a> {
    design: &'a Design,
    now: u64,
    /// The bytes of DMA memory in use by jobs, and by CPUs' tasks. The driver takes them from either end.
    bottom: Arc<AtomicUsize>,
    top: Arc<AtomicUsize>,
    /// The most that the tasks have had at once. They leave it dirty.
    dirty_bytes: usize,
    units: Vec<Unit>,
}

struct Unit {
    engines: Engines,
    /// The first of them is running.
    jobs: VecDeque<Queued>,
    ended: VecDeque<Range<u64>>,
}

struct Queued {
    submitted: u64,
    progress: Progress,
}

impl<'a> Model<'a> {
    pub fn new(design: &'a Design) -> Self {
        let idle = |engines| Unit { engines, jobs: VecDeque::new(), ended: VecDeque::new() };
        let units = design.engines().into_iter().map(idle).collect();
        Self { design, now: 0, bottom: Arc::default(), top: Arc::default(), dirty_bytes: 0, units }
    }

    fn running(&mut self) -> impl Iterator<Item = &mut Progress> {
        self.units.iter_mut().filter_map(|unit| Some(&mut unit.jobs.front_mut()?.progress))
    }

    /// Moves each unit on to what it can do now, and shares the ports out anew.
    fn resume(&mut self) {
        let period_ns = f64::from(self.design.clock_period_ns());
        for Unit { engines, jobs, ended } in &mut self.units {
            let activity = |phase: &Phase| {
                Activity::new(
                    Traffic::new(engines, phase, period_ns),
                    phase.cycles as f64 * period_ns,
                )
            };
            let is_over = |job: &mut Queued| {
                job.progress.resume(activity);
                job.progress.is_over()
            };
            while let Some(job) = jobs.pop_front_if(is_over) {
                ended.push_back(job.submitted..self.now);
            }
        }
        let activities: Vec<_> = self.running().flat_map(Progress::activities).collect();
        let paces = ports::paces(activities.iter().map(|it| it.traffic.clone()).collect());
        activities.into_iter().zip(paces).for_each(|(activity, pace)| activity.pace = pace);
    }
}

impl Device for Model<'_> {
    fn design(&self) -> &Design {
        self.design
    }

    fn room(&self) -> usize {
        DMA_MEMORY.len() - self.bottom.load(Relaxed) - self.top.load(Relaxed)
    }

    fn now(&self) -> u64 {
        self.now
    }

    fn allocate(&mut self, words: usize, writer: Writer) -> Option<Arc<Block>> {
        let bytes = words.checked_mul(WORD_BYTES).filter(|&bytes| bytes <= self.room())?;
        if writer == Writer::Task {
            let top =
                Some(self.top.load(Relaxed) + bytes).filter(|&top| top <= DMA_MEMORY.len() / 2)?;
            self.dirty_bytes = self.dirty_bytes.max(top);
            return Some(Block::counted(&self.top, words, true));
        }
        let meets_dirt = self.bottom.load(Relaxed) + bytes + self.dirty_bytes > DMA_MEMORY.len();
        Some(Block::counted(&self.bottom, words, writer == Writer::Upload || meets_dirt))
    }

    /// Its arrays have had their contents since their job ended.
    fn sync_for_cpu(&mut self, block: &Block) -> Result<(), Error> {
        block.view.get_or_init(|| None);
        Ok(())
    }

    fn submit(&mut self, Job { accelerator, tasks, .. }: &Job) -> Result<(), Fault> {
        let unit = &self.design.units[*accelerator];
        let (routine, demand) = (tasks[0].work.routine(), tasks[0].demand(unit, tasks.len()));
        let (routine, demand) = routine.zip(demand).expect("the job has been staged");
        let is_alone = self.units.len() == 1;
        let steps = if is_alone { vec![(&demand).into()] } else { routine.steps(unit, &demand) };
        let job = Queued { submitted: self.now, progress: Progress::new(steps) };
        self.units[*accelerator].jobs.push_back(job);
        self.resume();
        Ok(())
    }

    /// Returns early at the end of any phase.
    fn wait(&mut self, timeout: u64) -> Result<(), Error> {
        let activities = self.running().flat_map(Progress::activities);
        let ns = activities.map(|activity| activity.time_to_end()).fold(timeout, u64::min);
        self.now = self.now.saturating_add(ns);
        if self.running().fold(false, |any_ended, job| job.advance(ns) | any_ended) {
            self.resume();
        }
        Ok(())
    }

    fn has_ended(&self, unit: usize) -> bool {
        !self.units[unit].ended.is_empty()
    }

    fn retire(&mut self, job: &mut Job) -> Result<Range<u64>, Fault> {
        let span = self.units[job.accelerator].ended.pop_front().expect("the job has ended");
        let computed = job.tasks.iter_mut().try_for_each(|task| task.compute());
        computed.map(|()| span).map_err(|error| Fault::Job(error.to_string()))
    }
}
