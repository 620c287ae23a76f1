//! A schedule that grows a task at a time. Each goes into the first gap that holds it.

use crate::problem::{Edge, Problem, Task, greatest};
use crate::schedule::{Proposal, Schedule, Slot};
use crate::timeline::Timeline;

/// Which way time runs.
#[derive(Clone, Copy)]
pub(crate) enum Heading {
    Forward,
    /// From the end, with each task placed after those that depend on it.
    Backward,
}

impl Heading {
    /// The edges to the tasks that are placed before `task`, and to those placed after it.
    pub fn edges(self, task: &Task) -> [&[Edge]; 2] {
        match self {
            Self::Forward => [&task.before, &task.after],
            Self::Backward => [&task.after, &task.before],
        }
    }
}

/// What a task would get on a unit.
#[derive(Clone, Copy)]
pub(crate) struct Offer {
    pub slot: Slot,
    driving: Option<Slot>,
}

pub(crate) struct Draft<'a> {
    problem: &'a Problem,
    heading: Heading,
    timelines: Vec<Timeline>,
    schedule: Schedule,
}

impl<'a> Draft<'a> {
    pub fn new(problem: &'a Problem, heading: Heading) -> Self {
        let tasks = problem.tasks.len();
        let (order, slots) = (Vec::with_capacity(tasks), vec![Slot::default(); tasks]);
        let schedule = Schedule { order, slots, driving: Vec::new(), makespan: 0.0 };
        Self { problem, heading, timelines: vec![Timeline::default(); problem.units], schedule }
    }

    /// The schedule that follows from `proposal`.
    pub fn follow(problem: &Problem, heading: Heading, proposal: &Proposal) -> Schedule {
        let mut draft = Draft::new(problem, heading);
        for &task in &proposal.order {
            draft.book(task, draft.offer(task, proposal.units[task]));
        }
        draft.finish()
    }

    /// A CPU makes a task's copies as part of it. For an accelerator, the first CPU that has time
    /// does all the copying and driving beforehand.
    pub fn offer(&self, task: usize, unit: usize) -> Offer {
        let (problem, task) = (self.problem, &self.problem.tasks[task]);
        let (mut ready, mut copies) = (0.0_f64, 0.0);
        for edge in self.heading.edges(task)[0] {
            let source = &self.schedule.slots[edge.task];
            ready = ready.max(source.reaches(unit, edge));
            if problem.is_cpu(source.unit) != problem.is_cpu(unit) {
                copies += edge.copy;
            }
        }
        if problem.is_cpu(unit) || task.drive + copies == 0.0 {
            return Offer { slot: self.fit(unit, ready, task.cost[unit] + copies), driving: None };
        }
        let turns = (0..problem.cpus).map(|cpu| self.fit(cpu, ready, task.drive + copies));
        let driving = turns.min_by(|a, b| a.start.total_cmp(&b.start));
        let launch = driving.map_or(ready, |driving| driving.finish);
        Offer { slot: self.fit(unit, launch, task.cost[unit]), driving }
    }

    pub fn book(&mut self, task: usize, Offer { slot, driving }: Offer) {
        self.timelines[slot.unit].take(slot);
        self.schedule.slots[task] = slot;
        self.schedule.order.push(task);
        if let Some(driving) = driving {
            self.timelines[driving.unit].take(driving);
            self.schedule.driving.push(driving);
        }
    }

    pub fn finish(self) -> Schedule {
        let makespan = greatest(self.timelines.iter().map(|timeline| timeline.end));
        Schedule { makespan, ..self.schedule }
    }

    fn fit(&self, unit: usize, ready: f64, length: f64) -> Slot {
        let start = self.timelines[unit].first_fit(ready, length);
        Slot { unit, start, finish: start + length }
    }
}

impl Offer {
    /// The time for which it keeps a CPU busy, and any accelerator.
    pub fn work(&self) -> f64 {
        [self.slot].into_iter().chain(self.driving).map(|slot| slot.finish - slot.start).sum()
    }
}
