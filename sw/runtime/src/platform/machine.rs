//! A board in virtual time: modelled CPU cores beside simulated accelerators.
//!
//! The cores also drive the accelerators. A free core first collects a finished job, else stages a
//! task for an accelerator with room, else runs a task of its own. Nothing is pre-empted.

use std::collections::VecDeque;
use std::time::Duration;

use ferrogate_driver::{self as driver, Driver, Ticket};
use ferrogate_spec::registers::QUEUE_DEPTH;

use crate::scheduler::{Pending, Receipt, Scheduler};
use crate::task::{AnyOutput, Staged};
use crate::{Error, Offload, Statistics};

pub(super) fn nanoseconds(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}

/// A task on its way through an accelerator.
struct Trip {
    /// As the scheduler numbers it.
    unit: usize,
    pending: Pending,
    offload: Offload,
    started: u64,
}

/// A trip whose job has been submitted.
struct Flight {
    trip: Trip,
    ticket: Ticket,
    staged: Staged<AnyOutput>,
}

/// What a core is doing. It takes effect when its time is up.
enum Step {
    Compute { pending: Pending, started: u64 },
    Stage(Trip),
    Collect(Flight),
}

pub(super) struct Machine<'a, 'd> {
    scheduler: Scheduler<'a>,
    driver: &'d mut Driver,
    /// Each busy core's step, and when it ends.
    cores: Vec<Option<(u64, Step)>>,
    flights: VecDeque<Flight>,
    /// The trips under way on each unit.
    trips: Vec<usize>,
    /// The application and number of each task that has ended since they were last taken.
    ended: Vec<(usize, u64)>,
    /// The bus's time when the run began.
    began: Duration,
    /// Time that passed with every accelerator idle, and so was not simulated.
    skipped: u64,
}

impl<'a, 'd> Machine<'a, 'd> {
    pub fn new(scheduler: Scheduler<'a>, driver: &'d mut Driver) -> Self {
        Self {
            cores: (0..scheduler.cpus).map(|_| None).collect(),
            flights: VecDeque::new(),
            trips: vec![0; scheduler.queues.len()],
            ended: Vec::new(),
            began: driver.now(),
            skipped: 0,
            scheduler,
            driver,
        }
    }

    pub fn now(&self) -> u64 {
        nanoseconds(self.driver.now() - self.began).saturating_add(self.skipped)
    }

    pub fn take_ended(&mut self) -> Vec<(usize, u64)> {
        std::mem::take(&mut self.ended)
    }

    pub fn into_statistics(self) -> Statistics {
        self.scheduler.statistics
    }

    pub fn place(&mut self, ready: Vec<Pending>) {
        if !ready.is_empty() {
            for (receipt, error) in self.scheduler.place(self.now(), ready) {
                self.deliver(receipt, Err(error));
            }
        }
    }

    /// Goes on to the next event, or to `alarm` if that is sooner. False if there is neither.
    pub fn advance(&mut self, alarm: Option<u64>) -> Result<bool, Error> {
        if !self.ended.is_empty() {
            return Ok(true);
        }
        for core in 0..self.cores.len() {
            if self.cores[core].is_none() {
                let next = self.next_step(core);
                self.cores[core] = next.map(|(cost, step)| (self.now().saturating_add(cost), step));
            }
        }

        let next = self.cores.iter().flatten().map(|(end, _)| *end).chain(alarm).min();
        let gap = next.map(|next| next.saturating_sub(self.now()));
        if self.flights.iter().any(|flight| !flight.ticket.has_ended()) {
            self.driver
                .poll(gap.map_or(Duration::MAX, Duration::from_nanos))
                .map_err(Error::Bus)?;
        } else if let Some(gap) = gap {
            self.skipped += gap;
        } else {
            return Ok(false);
        }

        for core in 0..self.cores.len() {
            let now = self.now();
            if let Some((end, step)) = self.cores[core].take_if(|(end, _)| *end <= now) {
                self.finish(core, end, step)?;
            }
        }
        Ok(true)
    }

    /// The most urgent step for a free core, and its cost.
    fn next_step(&mut self, core: usize) -> Option<(u64, Step)> {
        let started = self.now();
        if let Some(landed) = self.flights.iter().position(|flight| flight.ticket.has_ended()) {
            let flight = self.flights.remove(landed)?;
            let cost = self.scheduler.costs.collecting_ns(&flight.trip.offload);
            return Some((cost, Step::Collect(flight)));
        }
        // The accelerator with the least under way is the closest to running dry.
        let wanting = (self.cores.len()..self.trips.len())
            .filter(|&unit| {
                self.trips[unit] < QUEUE_DEPTH && !self.scheduler.queues[unit].is_empty()
            })
            .min_by_key(|&unit| self.trips[unit]);
        let pending = self.scheduler.queues[wanting.unwrap_or(core)].pop_front()?;
        let trip =
            wanting.and_then(|unit| Some((unit, self.scheduler.offload(&*pending.task, unit)?)));
        Some(match trip {
            Some((unit, offload)) => {
                self.trips[unit] += 1;
                let cost = self.scheduler.costs.staging_ns(&offload);
                (cost, Step::Stage(Trip { unit, pending, offload, started }))
            }
            None => (pending.receipt.estimate_ns, Step::Compute { pending, started }),
        })
    }

    fn finish(&mut self, core: usize, end: u64, step: Step) -> Result<(), Error> {
        match step {
            Step::Compute { pending: Pending { task, receipt }, started } => {
                self.scheduler.record(core, &receipt, started..end);
                self.deliver(receipt, task.run_on_cpu());
            }
            Step::Stage(trip) => {
                let submitted = trip.pending.task.stage(self.driver).and_then(|staged| {
                    Ok((self.driver.submit(trip.unit - self.cores.len(), &*staged.job)?, staged))
                });
                match submitted {
                    Ok((ticket, staged)) => self.flights.push_back(Flight { trip, ticket, staged }),
                    Err(error) => self.end_trip(trip, end, Err(error))?,
                }
            }
            Step::Collect(Flight { trip, ticket, staged }) => {
                let output = self.driver.wait(ticket).and_then(|_| (staged.collect)(self.driver));
                self.end_trip(trip, end, output)?;
            }
        }
        Ok(())
    }

    fn end_trip(
        &mut self,
        Trip { unit, pending, started, .. }: Trip,
        end: u64,
        output: Result<AnyOutput, driver::Error>,
    ) -> Result<(), Error> {
        self.trips[unit] -= 1;
        match output {
            Ok(output) => {
                self.scheduler.record(unit, &pending.receipt, started..end);
                self.deliver(pending.receipt, Ok(output));
            }
            Err(error @ driver::Error::Bus(_)) => return Err(Error::Bus(error)),
            Err(error) => self.scheduler.rerun_on_cpu(end, unit, pending, error.to_string()),
        }
        Ok(())
    }

    fn deliver(&mut self, receipt: Receipt, result: Result<AnyOutput, Error>) {
        self.ended.push((receipt.app, receipt.task));
        receipt.deliver(result);
    }
}
