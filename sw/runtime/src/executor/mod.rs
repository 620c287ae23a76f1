//! Decides what each core does next, on every platform.
//!
//! It has no threads, reads no clock and touches no device. A platform tells it of tasks and
//! interrupts, asks it for each free core's [`Step`], and says when that is complete. The same
//! calls in the same order give the same steps.

mod estimate;
mod graph;
mod job;
mod log;
mod pinned;
mod queue;
mod scheduler;
mod step;

use std::collections::VecDeque;
use std::ops::Range;

pub(crate) use self::estimate::Estimator;
pub(crate) use self::job::{Job, Layout, Operand};
use self::log::Execution;
pub(crate) use self::log::{Log, Observer};
use self::scheduler::Scheduler;
pub(crate) use self::step::{Action, Step};
use crate::error::Error;
use crate::policy::{Observation, Placement, Policy, Timing};
use crate::store::RunId;
use crate::task::RawTask;

pub(crate) struct Executor<'a> {
    pub log: Log<'a>,
    scheduler: Scheduler<'a>,
    /// One for each accelerator.
    loads: Vec<Load>,
    /// The jobs whose interrupts have yet to be taken.
    ended: VecDeque<Job>,
    /// The jobs whose outputs have yet to be synced for the CPUs, by rank.
    unsynced: VecDeque<Job>,
}

/// An accelerator's jobs.
#[derive(Clone, Copy, Default)]
struct Load {
    /// From being taken off the queue to being retired.
    in_flight: usize,
    /// Those of them that a core is still launching.
    launching: usize,
}

/// What a free core would do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Retire,
    Round,
    Launch(usize),
    Sync,
    Compute,
}

impl<'a> Executor<'a> {
    pub fn new(
        policy: &'a dyn Policy,
        units: Placement,
        estimator: Estimator,
        log: Log<'a>,
    ) -> Self {
        Self {
            log,
            loads: vec![Load::default(); estimator.design.units.len()],
            scheduler: Scheduler::new(policy, units, estimator),
            ended: VecDeque::new(),
            unsynced: VecDeque::new(),
        }
    }

    pub fn run(&self) -> RunId {
        self.scheduler.estimator.run
    }

    pub fn cpus(&self) -> usize {
        self.scheduler.cpus()
    }

    /// Whether every task has ended.
    pub fn is_idle(&self) -> bool {
        self.scheduler.unfinished == 0
    }

    /// Whether an interrupt is to be expected.
    pub fn has_running_jobs(&self) -> bool {
        let launched = self.loads.iter().map(|load| load.in_flight.saturating_sub(load.launching));
        launched.sum::<usize>() > self.ended.len()
    }

    pub fn submit(&mut self, task: Box<RawTask>, now: u64) {
        self.scheduler.submit(task, now);
    }

    /// Hears that a job is over.
    pub fn interrupt(&mut self, job: Job) {
        self.ended.push_back(job);
    }

    /// Ends a task that its own process [adopted](crate::task::Process::adopt).
    pub fn settle(&mut self, task: Box<RawTask>, outcome: Result<(), Error>) {
        self.scheduler.settle(task, outcome);
    }

    /// Drops every task that no core and no accelerator has, which fails it.
    pub fn abandon(&mut self) {
        self.scheduler.abandon();
        self.ended.clear();
        self.unsynced.clear();
    }

    /// Whether [`next`](Self::next) has something for `cpu`.
    pub fn has_step(&self, cpu: usize) -> bool {
        self.choose(cpu).is_some()
    }

    /// Whether that step is a round, or else a task of which `is_wanted` holds.
    pub fn has_round_or(&self, cpu: usize, is_wanted: impl Fn(&RawTask) -> bool) -> bool {
        match self.choose(cpu) {
            Some(Choice::Compute) => self.next_task(cpu).is_some_and(is_wanted),
            choice => choice == Some(Choice::Round),
        }
    }

    /// Begins the most urgent step for a free core.
    pub fn next(&mut self, cpu: usize, now: u64) -> Option<Step> {
        let (choice, run, cpus) = (self.choose(cpu)?, self.run(), self.cpus());
        let Scheduler { estimator: Estimator { costs, .. }, queues, shared, .. } =
            &mut self.scheduler;
        let mut transfer_ns = 0;
        let (action, cost_ns) = match choice {
            Choice::Retire => {
                let job = self.ended.pop_front()?;
                self.loads[job.accelerator].in_flight -= 1;
                (Action::Retire(job), costs.interrupt as u64)
            }
            Choice::Round => (Action::Round, self.scheduler.begin_round(now)),
            Choice::Launch(accelerator) => {
                let Load { in_flight, launching } = &mut self.loads[accelerator];
                (*in_flight, *launching) = (*in_flight + 1, *launching + 1);
                let job = Job::take(accelerator, &mut queues[cpus + accelerator], run, now);
                (Action::Launch { accelerator, job }, costs.submit as u64)
            }
            Choice::Sync => (Action::Sync(self.unsynced.pop_front()?), 0),
            Choice::Compute => {
                let task = queues[cpu].pop().or_else(|| shared.pop())?;
                if task.is_fetch() && task.inputs[0].is_only_in_dma() {
                    transfer_ns = costs.copy_ns(task.inputs[0].bytes) as u64;
                }
                let cost_ns = task.work.cpu_ns(costs) as u64 + transfer_ns;
                (Action::Compute { task, outcome: None }, cost_ns)
            }
        };
        Some(Step { action, cpu, start_ns: now, cost_ns, transfer_ns })
    }

    /// Ends a step, whose effects only now come to be seen.
    pub fn complete(&mut self, step: Step, now: u64) {
        let Step { action, cpu, start_ns, cost_ns, transfer_ns } = step;
        let (span_ns, actual_ns) = (start_ns..now, now - start_ns);
        let timing = Timing { expected_ns: cost_ns, actual_ns };
        if !matches!(action, Action::Round | Action::Compute { .. }) {
            self.log.driving(cpu, span_ns.clone());
        }
        match action {
            Action::Round => self.log.round(self.scheduler.end_round(now), span_ns),
            Action::Launch { accelerator, job: refused } => {
                self.loads[accelerator].launching -= 1;
                let Some(job) = refused else {
                    return self.scheduler.observe(|| Observation::Launch(timing));
                };
                self.loads[accelerator].in_flight -= 1;
                job.tasks.into_iter().for_each(|task| self.scheduler.fall_back(task));
            }
            Action::Retire(job) if self.is_awaited(&job) => {
                let position = self.unsynced.partition_point(|other| rank(other) <= rank(&job));
                self.unsynced.insert(position, job);
            }
            Action::Retire(job) | Action::Sync(job) => {
                self.finish(Job { transfer_ns: job.transfer_ns + transfer_ns, ..job }, now);
            }
            Action::Compute { task, outcome } => {
                self.scheduler.observe(|| Observation::Task(task.fingerprint(), timing));
                let (copy_ns, compute_ns) = (transfer_ns, actual_ns.saturating_sub(transfer_ns));
                self.log
                    .task(&task, Execution { unit: cpu, span_ns, copy_ns, compute_ns, merged: 1 });
                match outcome {
                    Some(outcome) => self.scheduler.settle(task, outcome),
                    None => task.app().process.clone().expect("it is remote").adopt(task),
                }
            }
        }
    }

    fn next_task(&self, cpu: usize) -> Option<&RawTask> {
        self.scheduler.queues[cpu].front().or(self.scheduler.shared.front())
    }

    /// Actions go in the order of their declaration, but a task goes ahead of a job that it outranks.
    fn choose(&self, cpu: usize) -> Option<Choice> {
        if !self.ended.is_empty() {
            return Some(Choice::Retire);
        } else if self.scheduler.wants_round() {
            return Some(Choice::Round);
        }
        let task_rank = self.next_task(cpu).map(|task| task.schedule.rank);
        let goes_first = |rank| task_rank.is_none_or(|task_rank| rank <= task_rank);
        // An accelerator may be as many jobs ahead as there are cores to launch them. A pinned task
        // waits for those being launched, which it could otherwise overtake.
        let can_launch = |&accelerator: &usize| {
            let Load { in_flight, launching } = self.loads[accelerator];
            self.scheduler.queues[self.cpus() + accelerator].front().is_some_and(|task| {
                let has_room = in_flight <= self.cpus() && (task.pin.is_none() || launching == 0);
                has_room && goes_first(task.schedule.rank)
            })
        };
        let accelerators = (0..self.loads.len()).filter(can_launch);
        let launch = accelerators.min_by_key(|&it| self.loads[it].in_flight).map(Choice::Launch);
        let sync = self.unsynced.front().filter(|job| goes_first(rank(job))).map(|_| Choice::Sync);
        launch.or(sync).or(task_rank.map(|_| Choice::Compute))
    }

    /// Whether a CPU waits for any of a job's outputs.
    fn is_awaited(&self, job: &Job) -> bool {
        job.outcome.is_ok() && job.outputs().any(|output| output.cpu_consumer(self.run()).is_some())
    }

    /// Ends the tasks of a job, or gives them to the CPUs if it failed.
    fn finish(&mut self, job: Job, now: u64) {
        let Job { accelerator, tasks, started_ns, transfer_ns, outcome, .. } = job;
        let (unit, merged) = (self.cpus() + accelerator, tasks.len());
        let unit_ns = match outcome {
            Ok(unit_ns) => unit_ns,
            Err(cause) => {
                self.scheduler.observe(|| Observation::Failure(accelerator, now - started_ns));
                return tasks.into_iter().for_each(|task| {
                    self.log.rerun(unit, &task, &cause);
                    self.scheduler.fall_back(task);
                });
            }
        };
        self.scheduler.observe(|| Observation::Success(accelerator));
        let [copy_ns, compute_ns] = [transfer_ns, unit_ns].map(|whole| whole / merged as u64);
        for (position, task) in tasks.into_iter().enumerate() {
            let span_ns = share(started_ns..now, position, merged);
            self.log.task(&task, Execution { unit, span_ns, copy_ns, compute_ns, merged });
            self.scheduler.settle(task, Ok(()));
        }
    }
}

fn rank(job: &Job) -> u64 {
    job.tasks[0].schedule.rank
}

/// One of that many equal `parts` of `whole`.
fn share(whole: Range<u64>, part: usize, parts: usize) -> Range<u64> {
    let length = u128::from(whole.end - whole.start);
    let start_of = |part: usize| whole.start + (length * part as u128 / parts as u128) as u64;
    start_of(part)..start_of(part + 1)
}
