//! Local search by late acceptance: a change is kept if it leaves the schedule no worse than it is,
//! or than it was some tries ago.

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};

use crate::Error;
use crate::problem::{Edge, Problem};
use crate::schedule::{Proposal, Schedule, is_shorter};

/// The tries between two looks at the critical path.
const PATH_AGE: usize = 16;
/// How far apart in the order two tasks may be that exchange their units.
const REACH: usize = 12;

/// Tries that many changes, unless it reaches `bound` first. `time` makes a schedule of each.
pub(super) fn walk(
    problem: &Problem,
    mut best: Schedule,
    tries: usize,
    bound: f64,
    rng: &mut impl Rng,
    time: impl Fn(&Proposal) -> Result<Schedule, Error>,
) -> Result<Schedule, Error> {
    let (mut current, mut cost) = (best.clone(), objective(&best));
    let mut history = vec![cost; 1 + tries / (10 * problem.tasks.len())];
    let mut critical = Vec::new();
    for step in 0..tries {
        if !is_shorter(bound, best.makespan) {
            break;
        }
        if step % PATH_AGE == 0 {
            critical = current.critical_path(problem);
        }
        let pool = if rng.random_bool(0.6) { &critical } else { &current.order };
        let task = pool[rng.random_range(..pool.len())];
        let mut change = Change { problem, proposal: current.proposal() };
        match rng.random_range(0..5) {
            0 | 1 => change.relocate(task, rng),
            2 => change.exchange(task, rng),
            3 => change.shift(task, rng),
            _ => {
                change.relocate(task, rng);
                change.shift(task, rng);
            }
        }

        let next = time(&change.proposal)?;
        let (next_cost, turn) = (objective(&next), step % history.len());
        if next_cost <= cost.max(history[turn]) {
            if is_shorter(next.makespan, best.makespan) {
                best = next.clone();
            }
            (current, cost) = (next, next_cost);
        }
        history[turn] = cost;
    }
    Ok(best)
}

/// Most changes leave the makespan as it is. Among those, earlier finishes make room for the next.
fn objective(schedule: &Schedule) -> f64 {
    let finishes: f64 = schedule.slots.iter().map(|slot| slot.finish).sum();
    schedule.makespan + 0.25 * finishes / schedule.slots.len() as f64
}

struct Change<'a> {
    problem: &'a Problem,
    proposal: Proposal,
}

impl Change<'_> {
    /// Moves `task` to another unit. Often a chain goes along, so that no transfer comes between.
    fn relocate(&mut self, mut task: usize, rng: &mut impl Rng) {
        let (tasks, old) = (&self.problem.tasks, self.proposal.units[task]);
        let Some(unit) = tasks[task].units().filter(|&unit| unit != old).choose(rng) else {
            return;
        };
        let is_downstream = rng.random();
        loop {
            self.assign(task, unit);
            match if is_downstream { &tasks[task].after } else { &tasks[task].before }.choose(rng) {
                Some(edge) if rng.random_bool(0.4) => task = edge.task,
                _ => break,
            }
        }
    }

    /// Gives `task` the unit of one that runs at about the same time, and that one its own.
    fn exchange(&mut self, task: usize, rng: &mut impl Rng) {
        let (Proposal { order, units }, position) = (&self.proposal, self.position(task));
        let near = position.saturating_sub(REACH)..order.len().min(position + REACH);
        let rivals = order[near].iter().filter(|&&other| units[other] != units[task]);
        if let Some(&other) = rivals.choose(rng) {
            let (ours, its) = (units[task], units[other]);
            self.assign(task, its);
            self.assign(other, ours);
        }
    }

    /// Moves `task` in the order, as far as its dependencies allow at most.
    fn shift(&mut self, task: usize, rng: &mut impl Rng) {
        let position = self.position(task);
        let order = &mut self.proposal.order;
        order.remove(position);
        let (earlier, later) = order.split_at(position);
        let among = |edges: &[Edge], other: &usize| edges.iter().any(|edge| edge.task == *other);
        let edges = &self.problem.tasks[task];
        let back = earlier.iter().rev().take_while(|other| !among(&edges.before, other)).count();
        let ahead = later.iter().take_while(|other| !among(&edges.after, other)).count();
        order.insert(rng.random_range(position - back..=position + ahead), task);
    }

    /// Puts the team of `task` on `unit`, if it may go there.
    fn assign(&mut self, task: usize, unit: usize) {
        let tasks = &self.problem.tasks;
        if tasks[task].cost[unit].is_finite() {
            let team = tasks[task].team;
            let members = (team..tasks.len()).filter(|&other| tasks[other].team == team);
            members.for_each(|member| self.proposal.units[member] = unit);
        }
    }

    fn position(&self, task: usize) -> usize {
        self.proposal.order.iter().take_while(|&&other| other != task).count()
    }
}
