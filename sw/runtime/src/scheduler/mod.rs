//! The queues that every platform keeps. It has no threads, and knows the time only when told.
//!
//! A task is *blocked* until its inputs exist, *ready* until a round places it, and then *queued*
//! for a unit. Units are numbered as in [`Placement`]: CPUs first.

mod books;
mod due;
mod estimate;
mod experience;
mod graph;
mod pinned;
mod round;
mod shared;

use std::collections::VecDeque;
use std::ops::Range;

pub(crate) use books::{Account, Books, Observer};
pub(crate) use due::Due;
pub(crate) use estimate::Estimator;
pub(crate) use graph::Graph;

use self::pinned::Pinned;
use self::shared::SharedQueue;
use crate::offload::Landing;
use crate::placement::Booking;
use crate::policy::{Assignment, Target};
use crate::store::RunId;
use crate::task::{Pending, Work};
use crate::{Error, Placement, Policy};

/// Enough tasks for a round. Many more would not stay in the cache, and would keep other threads out.
pub(crate) const FULL_ROUND: usize = 1024;

pub(crate) struct Scheduler<'a> {
    pub books: Books<'a>,
    pub estimator: Estimator,
    /// Each unit's own queue.
    pub queues: Vec<VecDeque<Pending>>,
    /// The queue of [`Target::AnyCpu`].
    pub shared: SharedQueue,
    policy: &'a dyn Policy,
    placement: Placement,
    graph: Graph,
    pinned: Pinned,
    ready: Vec<Pending>,
    /// Whether a ready task should be placed even though the CPUs have work.
    pressing: bool,
    /// What the round under way has placed.
    placed: Vec<(Option<Target>, Pending)>,
    unfinished: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        policy: &'a dyn Policy,
        placement: Placement,
        mut estimator: Estimator,
        books: Books<'a>,
    ) -> Self {
        estimator.cpus = placement.cpus();
        Self {
            books,
            queues: placement.units().map(|_| VecDeque::new()).collect(),
            shared: SharedQueue::default(),
            policy,
            placement,
            graph: Graph::new(estimator.run),
            pinned: Pinned::default(),
            ready: Vec::new(),
            pressing: false,
            placed: Vec::new(),
            unfinished: 0,
            estimator,
        }
    }

    pub fn run(&self) -> RunId {
        self.estimator.run
    }

    pub fn cpus(&self) -> usize {
        self.placement.cpus()
    }

    pub fn is_idle(&self) -> bool {
        self.unfinished == 0
    }

    pub fn admit(&mut self, mut task: Pending, now: u64) {
        task.receipt.submitted_ns = now;
        self.unfinished += 1;
        self.estimator.count_readers(&task, 1);
        self.estimator.learn_sequel(&task);
        match self.graph.check(&task).and_then(|()| self.reserve_turn(&task)) {
            Ok(()) => {
                let released = self.graph.admit(task).and_then(|task| self.release(task));
                released.into_iter().for_each(|(task, error)| self.settle(task, Err(error)));
            }
            Err(error) => self.settle(task, Err(error)),
        }
    }

    /// The task that `cpu` would run next.
    pub fn peek(&self, cpu: usize) -> Option<&Pending> {
        self.queues[cpu].front().or(self.shared.front())
    }

    pub fn take(&mut self, cpu: usize) -> Option<Pending> {
        self.queues[cpu].pop_front().or_else(|| self.shared.pop_front())
    }

    /// Ends a task that ran on a CPU.
    pub fn finish(&mut self, task: Pending, outcome: Result<(), Error>, account: Account) {
        self.estimator.learn_cpu(&task.work, account.compute_ns);
        self.books.task(&task, account);
        self.settle(task, outcome);
    }

    /// Ends the tasks of a job, or gives them to the CPUs if it failed.
    pub fn land(&mut self, Landing { trip, outcome }: Landing, now: u64) {
        let (unit, merged) = (self.cpus() + trip.accelerator, trip.tasks.len());
        self.estimator.learn_job(&trip, outcome.as_ref().ok().copied(), now);
        let Range { start, end } = trip.started_ns..now;
        let share =
            |task: usize| start + (u128::from(end - start) * task as u128 / merged as u128) as u64;
        for (position, task) in trip.tasks.into_iter().enumerate() {
            match &outcome {
                Ok(compute_ns) => {
                    let [copy_ns, compute_ns] =
                        [trip.copy_ns, *compute_ns].map(|whole| whole / merged as u64);
                    let span_ns = share(position)..share(position + 1);
                    self.books.task(&task, Account { unit, span_ns, copy_ns, compute_ns, merged });
                    self.settle(task, Ok(()));
                }
                Err(cause) => {
                    self.books.rerun(unit, &task, cause);
                    self.divert(task);
                }
            }
        }
    }

    /// Gives the CPUs a task that its accelerator cannot do after all.
    pub fn divert(&mut self, mut task: Pending) {
        let cpu_ns = task.work.cpu_ns(&self.estimator.costs) as u64;
        self.placement.release(task.receipt.booking);
        task.receipt.booking = Booking { cpu_ns, ..Booking::default() };
        self.placement.add(task.receipt.booking);
        self.shared.push(task);
    }

    /// Drops every task that has not started, which fails it.
    pub fn abandon(&mut self) {
        self.queues.iter_mut().for_each(VecDeque::clear);
        self.shared = SharedQueue::default();
        self.ready.clear();
        self.placed.clear();
        self.graph.clear();
        self.pinned = Pinned::default();
    }

    fn reserve_turn(&mut self, task: &Pending) -> Result<(), Error> {
        let Some(unit) = task.receipt.pin else { return Ok(()) };
        let units = self.queues.len();
        if unit >= units {
            return Err(Error::Invalid(format!("there is no unit {unit}; this run has {units}")));
        }
        self.pinned.reserve(unit, task.receipt);
        Ok(())
    }

    /// Books a pinned task that is ready, and queues it as soon as its turn has come.
    fn take_turn(&mut self, unit: usize, mut task: Pending) {
        let (estimate, receipt) = (self.estimator.estimate(&task, &self.graph), &mut task.receipt);
        let assignment = Assignment { batch: receipt.batch, ..Assignment::single(0, unit) };
        if let Some((booking, cost, batch)) = self.price(&estimate, assignment) {
            self.placement.book(unit, cost);
            self.placement.add(booking);
            (receipt.booking, receipt.batch) = (booking, batch);
        }
        receipt.placed_ns = receipt.submitted_ns;
        self.queues[unit].extend(self.pinned.resolve(unit, task.receipt, Some(task)));
    }

    /// Moves on a task whose inputs are settled, or gives it back with the error of one.
    fn release(&mut self, task: Pending) -> Option<(Pending, Error)> {
        if let Some(error) = task.inherited_error() {
            if let Some(unit) = task.receipt.pin {
                self.queues[unit].extend(self.pinned.resolve(unit, task.receipt, None));
            }
            return Some((task, error));
        }
        if matches!(task.work, Work::Fetch) {
            // Its application is waiting, and it is short.
            self.shared.push(task);
        } else if let Some(unit) = task.receipt.pin {
            self.take_turn(unit, task);
        } else {
            self.pressing |= !(self.policy.is_adaptive() && self.estimator.can_wait(&task));
            self.ready.push(task);
        }
        None
    }

    fn settle(&mut self, task: Pending, outcome: Result<(), Error>) {
        let (mut next, mut doomed) = (Some((task, outcome)), Vec::new());
        while let Some((task, outcome)) = next {
            self.unfinished -= 1;
            self.placement.release(task.receipt.booking);
            self.estimator.count_readers(&task, -1);
            let followers = self.graph.followers_of(&task.output.0);
            task.output.settle(outcome);
            self.books.settled(&task);
            for follower in followers {
                doomed.extend(self.release(follower));
            }
            next = doomed.pop().map(|(task, error)| (task, Err(error)));
        }
    }
}
