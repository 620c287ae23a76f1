//! A board in virtual time: modelled CPU cores beside simulated or modelled accelerators.
//!
//! The cores also schedule, and drive the accelerators. A free core first collects a finished job,
//! else holds a round, else stages a job, else syncs a job's output for the CPUs, else runs a task.
//! A task that is due sooner goes ahead of the staging and the sync. Nothing is pre-empted.

use std::collections::VecDeque;

use crate::offload::{Device, Landing, Offloader, Staged};
use crate::scheduler::{Account, Due, Scheduler};
use crate::task::Pending;
use crate::{Error, Statistics};

/// What a core is doing. Others see its effect when its time is up.
enum Step {
    Collect(Landing),
    Open(Landing),
    Round,
    Stage(Staged),
    Compute { task: Pending, copy_ns: u64, compute_ns: u64 },
}

struct Busy {
    step: Step,
    start: u64,
    end: u64,
}

pub(crate) struct Machine<'a, 'd> {
    pub scheduler: Scheduler<'a>,
    offloader: Offloader<'d>,
    cores: Vec<Option<Busy>>,
    /// Collected jobs whose outputs have yet to be synced for the CPUs, the first due first.
    unopened: VecDeque<Landing>,
    /// The device's time when the run began.
    began: u64,
    /// Time that passed with every accelerator idle, and so without the device.
    skipped: u64,
}

impl<'a, 'd> Machine<'a, 'd> {
    pub fn new(scheduler: Scheduler<'a>, device: &'d mut dyn Device) -> Self {
        Self {
            cores: (0..scheduler.cpus()).map(|_| None).collect(),
            unopened: VecDeque::new(),
            began: device.now(),
            skipped: 0,
            offloader: Offloader::new(device, &scheduler),
            scheduler,
        }
    }

    pub fn now(&self) -> u64 {
        (self.offloader.device.now() - self.began).saturating_add(self.skipped)
    }

    pub fn close(self) -> Result<Statistics, Error> {
        self.offloader.close().map(|()| self.scheduler.books.statistics)
    }

    /// Goes on to the next event, or to `alarm` if that is sooner. False if there is neither.
    pub fn advance(&mut self, alarm: Option<u64>) -> Result<bool, Error> {
        for core in 0..self.cores.len() {
            if self.cores[core].is_none() {
                let start = self.now();
                let busy = |(step, cost)| Busy { step, start, end: start.saturating_add(cost) };
                self.cores[core] = self.next_step(core)?.map(busy);
            }
        }

        let next = self.cores.iter().flatten().map(|busy| busy.end).chain(alarm).min();
        let gap = next.map(|next| next.saturating_sub(self.now()));
        if self.offloader.has_landing() && self.cores.iter().any(Option::is_none) {
            // A job ended during another core's register accesses.
            return Ok(true);
        } else if self.offloader.device.is_busy() {
            self.offloader.device.wait(gap.unwrap_or(u64::MAX))?;
        } else if let Some(gap) = gap {
            self.skipped = self.skipped.saturating_add(gap);
        } else {
            return Ok(false);
        }

        for core in 0..self.cores.len() {
            let now = self.now();
            if let Some(busy) = self.cores[core].take_if(|busy| busy.end <= now) {
                self.finish(core, busy)?;
            }
        }
        Ok(true)
    }

    /// Begins the most urgent step for a free core, and gives its cost.
    fn next_step(&mut self, core: usize) -> Result<Option<(Step, u64)>, Error> {
        let now = self.now();
        let Self { scheduler, offloader, unopened, .. } = self;
        offloader.set_clock(now);
        let task_due = scheduler.peek(core).map_or(Due::LAST, |task| task.receipt.due);
        Ok(Some(if let Some(mut landing) = offloader.collect()? {
            let interrupt_ns = scheduler.estimator.costs.interrupt as u64;
            match offloader.is_awaited(&landing) && landing.trip.due() == Due::default() {
                true => {
                    let sync_ns = open(offloader, &mut landing)?;
                    (Step::Open(landing), interrupt_ns + sync_ns)
                }
                false => (Step::Collect(landing), interrupt_ns),
            }
        } else if scheduler.wants_round() {
            (Step::Round, scheduler.begin_round(now))
        } else if let Some((accelerator, batch)) = offloader.next_batch(scheduler, task_due) {
            let mut staged = offloader.stage(accelerator, batch, now)?;
            let copy_ns = offloader.take_copy_ns();
            if let Staged::Trip(trip) = &mut staged {
                trip.add_copies(copy_ns, copy_ns);
            }
            (Step::Stage(staged), copy_ns + scheduler.estimator.costs.submit as u64)
        } else if let Some(mut landing) =
            unopened.pop_front_if(|first| first.trip.due() <= task_due)
        {
            let sync_ns = open(offloader, &mut landing)?;
            (Step::Open(landing), sync_ns)
        } else if let Some(mut task) = scheduler.take(core) {
            offloader.prepare(&mut task)?;
            let fetch_ns = scheduler.estimator.costs.copy_ns(task.fetched_bytes()) as u64;
            let copy_ns = offloader.take_copy_ns() + fetch_ns;
            let compute_ns = task.work.cpu_ns(&scheduler.estimator.costs) as u64;
            (Step::Compute { task, copy_ns, compute_ns }, copy_ns.saturating_add(compute_ns))
        } else {
            return Ok(None);
        }))
    }

    fn finish(&mut self, core: usize, Busy { step, start, end }: Busy) -> Result<(), Error> {
        if matches!(step, Step::Collect(_) | Step::Open(_) | Step::Stage(_)) {
            self.scheduler.books.driving(core, start..end);
        }
        match step {
            Step::Collect(landing) if self.offloader.is_awaited(&landing) => {
                let due = landing.trip.due();
                let place = self.unopened.partition_point(|other| other.trip.due() <= due);
                self.unopened.insert(place, landing);
            }
            Step::Collect(landing) | Step::Open(landing) => self.scheduler.land(landing, end),
            Step::Round => self.scheduler.end_round(start..end),
            Step::Stage(Staged::Trip(trip)) => self.offloader.launch(trip)?,
            Step::Stage(Staged::Refused(tasks)) => {
                tasks.into_iter().for_each(|task| self.scheduler.divert(task));
            }
            Step::Compute { mut task, copy_ns, compute_ns } => {
                let outcome = task.run_on_cpu();
                let account =
                    Account { unit: core, span_ns: start..end, copy_ns, compute_ns, merged: 1 };
                self.scheduler.finish(task, outcome, account);
            }
        }
        Ok(())
    }
}

/// Syncs a job's outputs for the CPUs, and gives the time that this takes.
fn open(offloader: &mut Offloader, landing: &mut Landing) -> Result<u64, Error> {
    offloader.open(landing)?;
    let sync_ns = offloader.take_copy_ns();
    landing.trip.add_copies(sync_ns, sync_ns);
    Ok(sync_ns)
}
