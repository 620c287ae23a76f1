//! Accelerators as formulas: results from the CPU kernels, time from each job's [`Demand`].
//!
//! [`Demand`]: crate::Demand

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ferrogate_spec::design::Design;
use ferrogate_spec::registers::DMA_MEMORY;

use super::device::{Device, Memory, Mishap};
use super::ports::{self, Traffic};
use super::{Resident, Trip};
use crate::Error;
use crate::store::Store;

pub(crate) struct Model<'a> {
    design: &'a Design,
    now: u64,
    free_bytes: Arc<AtomicUsize>,
    units: Vec<Unit>,
}

#[derive(Default)]
struct Unit {
    /// The first of them is running.
    jobs: VecDeque<Job>,
    ended: VecDeque<Range<u64>>,
    /// The running job's speed, as a share of what it is alone.
    pace: f64,
}

struct Job {
    submitted: u64,
    /// How long it would still take alone.
    left_ns: f64,
    traffic: Traffic,
}

/// DMA memory is only counted.
struct Lease {
    bytes: usize,
    free_bytes: Arc<AtomicUsize>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.free_bytes.fetch_add(self.bytes, Relaxed);
    }
}

impl<'a> Model<'a> {
    pub fn new(design: &'a Design) -> Self {
        let units = design.units.iter().map(|_| Unit::default()).collect();
        Self { design, now: 0, free_bytes: Arc::new(DMA_MEMORY.len().into()), units }
    }

    fn share_ports(&mut self) {
        let running = self.units.iter().filter_map(|unit| Some(&unit.jobs.front()?.traffic));
        let paces = ports::paces(&running.collect::<Vec<_>>());
        let busy = self.units.iter_mut().filter(|unit| !unit.jobs.is_empty());
        busy.zip(paces).for_each(|(unit, pace)| unit.pace = pace);
    }
}

impl Unit {
    fn time_to_end(&self) -> Option<u64> {
        Some((self.jobs.front()?.left_ns / self.pace).ceil() as u64)
    }
}

impl Device for Model<'_> {
    fn design(&self) -> &Design {
        self.design
    }

    fn room(&self) -> usize {
        self.free_bytes.load(Relaxed)
    }

    fn now(&self) -> u64 {
        self.now
    }

    fn upload(&mut self, arrays: &[&Arc<Store>]) -> Result<Memory, Mishap> {
        self.reserve(arrays.iter().map(|array| array.words).sum())
    }

    fn reserve(&mut self, words: usize) -> Result<Memory, Mishap> {
        let bytes = words * size_of::<u32>();
        if bytes > self.room() {
            return Err(Mishap::NoRoom);
        }
        self.free_bytes.fetch_sub(bytes, Relaxed);
        Ok(Box::new(Lease { bytes, free_bytes: Arc::clone(&self.free_bytes) }))
    }

    /// The array has had its contents since its job ended.
    fn download(&mut self, _: &Store, _: &Resident) -> Result<(), Error> {
        Ok(())
    }

    fn submit(&mut self, trip: &Trip) -> Result<(), Mishap> {
        let period_ns = f64::from(self.design.clock_period_ns());
        self.units[trip.accelerator].jobs.push_back(Job {
            submitted: self.now,
            left_ns: trip.demand.cycles as f64 * period_ns,
            traffic: Traffic::new(&self.design.units[trip.accelerator], &trip.demand, period_ns),
        });
        self.share_ports();
        Ok(())
    }

    fn wait(&mut self, timeout: u64) -> Result<(), Error> {
        let step = self.units.iter().filter_map(Unit::time_to_end).fold(timeout, u64::min);
        self.now = self.now.saturating_add(step);
        let mut any_ended = false;
        for unit in &mut self.units {
            let ends = unit.time_to_end() == Some(step);
            if let Some(job) = unit.jobs.pop_front_if(|_| ends) {
                unit.ended.push_back(job.submitted..self.now);
                any_ended = true;
            } else if let Some(job) = unit.jobs.front_mut() {
                job.left_ns -= step as f64 * unit.pace;
            }
        }
        if any_ended {
            self.share_ports();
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
