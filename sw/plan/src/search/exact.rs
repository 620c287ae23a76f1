//! Branch and bound over every schedule of a small graph.
//!
//! Some optimum has each task start as soon as its unit and its operands allow. Each such schedule
//! is built only once, by adding its tasks in the order of their starts.

use crate::list::Lookahead;
use crate::problem::{Task, greatest};
use crate::schedule::{Schedule, Slot, is_shorter};

/// With more tasks, no budget would be enough.
const MAX_TASKS: usize = 16;
/// The steps that weighing one task on one unit takes as long as.
const BRANCH_STEPS: usize = 4;

/// Puts any shorter schedule in `best`, and says whether `budget` was enough to rule all others out.
pub(super) fn exhaust(lookahead: &Lookahead, best: &mut Schedule, budget: usize) -> bool {
    let problem = lookahead.problem;
    let tasks = problem.tasks.len();
    if tasks > MAX_TASKS || problem.tasks.iter().any(|task| task.drive > 0.0) {
        return false;
    }
    let mut tree = Tree {
        lookahead,
        best,
        branches_left: budget / BRANCH_STEPS,
        least_costs: problem.tasks.iter().map(Task::least_cost).collect(),
        shortest_ways: (0..tasks).map(|task| lookahead.shortest_way(task)).collect(),
        order: Vec::new(),
        slots: vec![None; tasks],
        free: vec![0.0; problem.units],
    };
    tree.descend().is_some()
}

struct Tree<'a> {
    lookahead: &'a Lookahead<'a>,
    best: &'a mut Schedule,
    branches_left: usize,
    least_costs: Vec<f64>,
    shortest_ways: Vec<f64>,
    order: Vec<usize>,
    slots: Vec<Option<Slot>>,
    /// When each unit's last task ends.
    free: Vec<f64>,
}

impl Tree<'_> {
    /// Tries each way to go on, unless the budget runs out.
    fn descend(&mut self) -> Option<()> {
        let tasks = &self.lookahead.problem.tasks;
        if self.order.len() == tasks.len() {
            self.best.keep_shorter(Schedule {
                order: self.order.clone(),
                slots: self.slots.iter().flatten().copied().collect(),
                driving: Vec::new(),
                makespan: greatest(self.free.iter().copied()),
            });
        }
        for (task, units) in tasks.iter().map(Task::units).enumerate() {
            for unit in units {
                self.branches_left = self.branches_left.checked_sub(1)?;
                let Some(slot) = self.next_slot(task, unit) else { continue };
                let was_free = std::mem::replace(&mut self.free[unit], slot.finish);
                self.slots[task] = Some(slot);
                self.order.push(task);
                if is_shorter(self.bound(slot.start), self.best.makespan) {
                    self.descend()?;
                }
                self.order.pop();
                (self.slots[task], self.free[unit]) = (None, was_free);
            }
        }
        Some(())
    }

    /// Where `task` would run on `unit`, if it can be the next to start.
    fn next_slot(&self, task: usize, unit: usize) -> Option<Slot> {
        let tasks = &self.lookahead.problem.tasks;
        if self.slots[task].is_some() {
            return None;
        }
        let mut start = self.free[unit];
        for edge in &tasks[task].before {
            let source = self.slots[edge.task]?;
            start = start.max(source.reaches(unit, edge));
        }
        let finish = start + tasks[task].cost[unit];
        let admits = |(other, slot): (usize, Slot)| {
            (slot.start, slot.finish, other) < (start, finish, task)
                && (slot.unit == unit || tasks[other].team != tasks[task].team)
        };
        self.placed().all(admits).then_some(Slot { unit, start, finish })
    }

    /// The least makespan, given that no other task starts before `now`.
    fn bound(&self, now: f64) -> f64 {
        let unplaced = || (0..self.slots.len()).filter(|&task| self.slots[task].is_none());
        let begun =
            self.placed().map(|(task, slot)| slot.finish + self.lookahead.tails[task][slot.unit]);
        let paths = begun.chain(unplaced().map(|task| now + self.shortest_ways[task]));
        let taken = self.free.iter().map(|free| free.max(now));
        let work: f64 = taken.chain(unplaced().map(|task| self.least_costs[task])).sum();
        greatest(paths).max(work / self.free.len() as f64)
    }

    fn placed(&self) -> impl Iterator<Item = (usize, Slot)> {
        self.order.iter().rev().filter_map(|&task| Some((task, self.slots[task]?)))
    }
}
