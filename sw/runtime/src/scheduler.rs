//! The queues and books that every platform keeps. It does not know what time it is until told.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::SyncSender;

use ferrogate_driver::Driver;
use ferrogate_spec::design::Unit;
use ferrogate_spec::registers::QUEUE_DEPTH;

use crate::policy::{Assignment, Estimates};
use crate::runtime::Observer;
use crate::task::{AnyOutput, AnyTask};
use crate::{Costs, Error, Offload, Placement, Policy, Rerun, Statistics, TaskRecord};

/// A task that has not run yet.
pub(crate) struct Pending {
    pub task: Box<dyn AnyTask>,
    pub receipt: Receipt,
}

/// Whose a task is, and where its result goes.
pub(crate) struct Receipt {
    pub app: usize,
    pub task: u64,
    name: &'static str,
    /// What its unit was booked for.
    pub estimate_ns: u64,
    reply: SyncSender<Result<AnyOutput, Error>>,
}

impl Receipt {
    pub fn new(
        app: usize,
        task: u64,
        name: &'static str,
        reply: SyncSender<Result<AnyOutput, Error>>,
    ) -> Self {
        Self { app, task, name, estimate_ns: 0, reply }
    }

    pub fn deliver(self, result: Result<AnyOutput, Error>) {
        // The application may have dropped its handle.
        let _ = self.reply.send(result);
    }
}

/// Units are numbered as in [`Placement`]: CPUs first.
pub(crate) struct Scheduler<'a> {
    pub cpus: usize,
    pub costs: Costs,
    pub queues: Vec<VecDeque<Pending>>,
    pub statistics: Statistics,
    policy: &'a dyn Policy,
    observer: Option<Observer<'a>>,
    accelerators: Vec<Unit>,
    clock_period_ns: u64,
    /// The DMA memory that one task may use, so that every unit can hold a full queue at once.
    bytes_per_task: usize,
    placement: Placement,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        cpus: usize,
        driver: Option<&Driver>,
        costs: Costs,
        policy: &'a dyn Policy,
        observer: Option<Observer<'a>>,
    ) -> Self {
        let accelerators = driver.map_or(Vec::new(), |driver| driver.design().units.clone());
        let cpu_names = (1..=cpus).map(|cpu| format!("cpu{cpu}"));
        let names = cpu_names.chain(accelerators.iter().map(|unit| unit.name.clone()));
        let tasks_per_unit: Vec<_> = names.map(|name| (name, 0)).collect();
        Self {
            cpus,
            costs,
            queues: tasks_per_unit.iter().map(|_| VecDeque::new()).collect(),
            placement: Placement::new(tasks_per_unit.len()),
            statistics: Statistics { tasks_per_unit, ..Statistics::default() },
            policy,
            observer,
            clock_period_ns: driver.map_or(0, |driver| driver.design().clock_period_ns().into()),
            bytes_per_task: driver.map_or(0, Driver::room)
                / (QUEUE_DEPTH * accelerators.len()).max(1),
            accelerators,
        }
    }

    /// What `task` would take on `unit`, which is an accelerator.
    pub fn offload(&self, task: &dyn AnyTask, unit: usize) -> Option<Offload> {
        let offload = task.offload(&self.accelerators[unit - self.cpus])?;
        (offload.bytes_in <= self.bytes_per_task).then_some(offload)
    }

    /// Asks the policy, and puts each task on its unit's queue. Returns those that it left out.
    pub fn place(&mut self, now: u64, ready: Vec<Pending>) -> Vec<(Receipt, Error)> {
        self.placement.advance_to(now);
        let estimates: Vec<_> = ready.iter().map(|ready| self.estimates(&*ready.task)).collect();
        let mut ready: Vec<_> = ready.into_iter().map(Some).collect();
        for Assignment { task, unit } in self.policy.assign(&estimates, self.placement) {
            if let Some(&Some(cost)) = estimates.get(task).and_then(|costs| costs.get(unit))
                && let Some(pending) = ready[task].take()
            {
                self.enqueue(unit, cost, pending);
            }
        }
        let refuse = |left_out: Pending| (left_out.receipt, Error::Unplaced(self.policy.name()));
        ready.into_iter().flatten().map(refuse).collect()
    }

    /// Moves a task whose job failed on `unit` to the CPU that is free first.
    pub fn rerun_on_cpu(&mut self, now: u64, unit: usize, pending: Pending, cause: String) {
        self.placement.advance_to(now);
        self.placement.release(unit, pending.receipt.estimate_ns);
        let unit = self.statistics.tasks_per_unit[unit].0.clone();
        self.statistics.reruns.push(Rerun { unit, task: pending.receipt.name, cause });
        let cpu = (0..self.cpus).min_by_key(|&cpu| self.placement.finish_time(cpu, 0));
        self.enqueue(cpu.unwrap_or(0), pending.task.cpu_ns(&self.costs), pending);
    }

    /// Enters a task that has ended in the books.
    pub fn record(&mut self, unit: usize, receipt: &Receipt, span_ns: Range<u64>) {
        self.placement.advance_to(span_ns.end);
        self.placement.release(unit, receipt.estimate_ns);
        let whole = self.statistics.span_ns.get_or_insert(span_ns.clone());
        *whole = whole.start.min(span_ns.start)..whole.end.max(span_ns.end);
        let (unit, count) = &mut self.statistics.tasks_per_unit[unit];
        *count += 1;
        if let Some(observer) = &mut self.observer {
            let Receipt { app, task, name, .. } = *receipt;
            observer(TaskRecord { app, task, name, unit, span_ns });
        }
    }

    fn enqueue(&mut self, unit: usize, cost: u64, mut pending: Pending) {
        self.placement.book(unit, cost);
        pending.receipt.estimate_ns = cost;
        self.queues[unit].push_back(pending);
    }

    fn estimates(&self, task: &dyn AnyTask) -> Estimates {
        let on_accelerator = |unit| {
            let offload = self.offload(task, unit)?;
            let driving = self.costs.staging_ns(&offload) + self.costs.collecting_ns(&offload);
            Some(offload.cycles.saturating_mul(self.clock_period_ns).saturating_add(driving))
        };
        let on_cpus = std::iter::repeat_n(Some(task.cpu_ns(&self.costs)), self.cpus);
        on_cpus.chain((self.cpus..self.queues.len()).map(on_accelerator)).collect()
    }
}
