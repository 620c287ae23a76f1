//! Accelerators as formulas: results from the CPU kernels, time from each job's [`Demand`].
//!
//! [`Demand`]: crate::Demand

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ferrogate_driver::Sealed;
use ferrogate_spec::design::{Design, Engines};
use ferrogate_spec::registers::DMA_MEMORY;

use super::Trip;
use super::block::{Memory, Sheet};
use super::device::{Device, Mishap};
use super::ports::{self, Traffic};
use super::progress::{Activity, Progress};
use crate::store::Store;
use crate::{Error, Phase};

pub(crate) struct Model<'a> {
    design: &'a Design,
    now: u64,
    /// The DMA memory in use by jobs, and by drafts.
    bottom: Tally,
    top: Tally,
    /// The most that drafts have had at once. They leave it dirty.
    drafted_bytes: usize,
    units: Vec<Unit>,
}

struct Unit {
    engines: Engines,
    /// The first of them is running.
    jobs: VecDeque<Job>,
    ended: VecDeque<Range<u64>>,
}

struct Job {
    submitted: u64,
    progress: Progress,
}

/// DMA memory is only counted.
#[derive(Default)]
struct Tally(Arc<AtomicUsize>);

struct Lease {
    bytes: usize,
    tally: Tally,
}

impl Tally {
    fn bytes(&self) -> usize {
        self.0.load(Relaxed)
    }

    fn lease(&self, words: usize, room: usize) -> Option<Memory> {
        let bytes = words.checked_mul(size_of::<u32>()).filter(|&bytes| bytes <= room)?;
        self.0.fetch_add(bytes, Relaxed);
        Some(Box::new(Lease { bytes, tally: Self(Arc::clone(&self.0)) }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.tally.0.fetch_sub(self.bytes, Relaxed);
    }
}

impl<'a> Model<'a> {
    pub fn new(design: &'a Design) -> Self {
        let idle = |engines| Unit { engines, jobs: VecDeque::new(), ended: VecDeque::new() };
        let units = design.engines().into_iter().map(idle).collect();
        Self {
            design,
            now: 0,
            bottom: Tally::default(),
            top: Tally::default(),
            drafted_bytes: 0,
            units,
        }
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
            let is_over = |job: &mut Job| {
                job.progress.resume(activity);
                job.progress.is_over()
            };
            while let Some(job) = jobs.pop_front_if(is_over) {
                ended.push_back(job.submitted..self.now);
            }
        }
        let activities: Vec<_> = self.running().flat_map(Progress::activities).collect();
        let paces = ports::paces(&Vec::from_iter(activities.iter().map(|it| &it.traffic)));
        activities.into_iter().zip(paces).for_each(|(activity, pace)| activity.pace = pace);
    }
}

impl Device for Model<'_> {
    fn design(&self) -> &Design {
        self.design
    }

    fn room(&self) -> usize {
        DMA_MEMORY.len() - self.bottom.bytes() - self.top.bytes()
    }

    fn now(&self) -> u64 {
        self.now
    }

    fn upload(&mut self, arrays: &[&Arc<Store>]) -> Result<Memory, Mishap> {
        Ok(self.reserve(arrays.iter().map(|array| array.words).sum())?.0)
    }

    fn reserve(&mut self, words: usize) -> Result<(Memory, bool), Mishap> {
        let memory = self.bottom.lease(words, self.room()).ok_or(Mishap::NoRoom)?;
        Ok((memory, self.bottom.bytes() + self.drafted_bytes > DMA_MEMORY.len()))
    }

    fn draft(&mut self, words: usize) -> Option<Sheet> {
        let room = self.room().min(DMA_MEMORY.len() / 2 - self.top.bytes());
        let memory = self.top.lease(words, room)?;
        self.drafted_bytes = self.drafted_bytes.max(self.top.bytes());
        Some(Sheet::Modelled(memory))
    }

    /// Its arrays have had their contents since their job ended.
    fn open(&mut self, _: &Memory) -> Result<Option<Sealed<u32>>, Error> {
        Ok(None)
    }

    fn submit(&mut self, trip: &Trip) -> Result<(), Mishap> {
        let steps = match &self.design.units[..] {
            [_] => vec![(&trip.demand).into()],
            units => trip.routine.steps(&units[trip.accelerator], &trip.demand),
        };
        let job = Job { submitted: self.now, progress: Progress::new(steps) };
        self.units[trip.accelerator].jobs.push_back(job);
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

    fn is_busy(&self) -> bool {
        self.units.iter().any(|unit| !unit.jobs.is_empty())
    }

    fn has_ended(&self, unit: usize) -> bool {
        !self.units[unit].ended.is_empty()
    }

    fn retire(&mut self, trip: &mut Trip) -> Result<Range<u64>, Mishap> {
        let span = self.units[trip.accelerator].ended.pop_front().expect("the trip has ended");
        let computed = trip.tasks.iter_mut().try_for_each(|task| task.compute());
        computed.map(|()| span).map_err(|error| Mishap::Job(error.to_string()))
    }
}
