//! An answer to a [`Problem`].

use std::iter;

use crate::problem::{Edge, Problem};

/// Where and when a task runs, or a CPU drives one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slot {
    pub unit: usize,
    pub start: f64,
    pub finish: f64,
}

impl Slot {
    /// When the result that is made in it is on `unit`, by way of `edge`.
    pub fn reaches(&self, unit: usize, edge: &Edge) -> f64 {
        self.finish + if self.unit == unit { 0.0 } else { edge.comm }
    }
}

/// The decisions from which a schedule follows.
#[derive(Clone)]
pub(crate) struct Proposal {
    /// The tasks, each after those that it depends on. Earlier ones have first claim on a unit.
    pub order: Vec<usize>,
    /// The unit of each task.
    pub units: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Schedule {
    /// As in a [`Proposal`].
    pub order: Vec<usize>,
    /// That of each task.
    pub slots: Vec<Slot>,
    /// The CPUs' work for the accelerators.
    pub driving: Vec<Slot>,
    pub makespan: f64,
}

impl Schedule {
    pub fn proposal(&self) -> Proposal {
        let units = self.slots.iter().map(|slot| slot.unit).collect();
        Proposal { order: self.order.clone(), units }
    }

    /// Its decisions for the runtime, which starts each unit's tasks in the order given.
    pub fn in_order(&self) -> Proposal {
        Proposal { order: self.by_start(), ..self.proposal() }
    }

    /// The tasks by their start. Of those that start together, the instant ones come first.
    fn by_start(&self) -> Vec<usize> {
        let mut order = self.order.clone();
        // Times are not negative, so their bits are in the same order.
        order.sort_by_key(|&task| {
            [self.slots[task].start, self.slots[task].finish].map(f64::to_bits)
        });
        order
    }

    /// Takes `other` if that is shorter.
    pub fn keep_shorter(&mut self, other: Self) {
        if is_shorter(other.makespan, self.makespan) {
            *self = other;
        }
    }

    /// The chain that ends last, in which each task waited longest for the one before it: either
    /// for its result, or for its unit.
    pub fn critical_path(&self, problem: &Problem) -> Vec<usize> {
        let (mut last_on, mut previous) = (vec![None; problem.units], vec![None; self.slots.len()]);
        for &task in &self.by_start() {
            previous[task] = last_on[self.slots[task].unit].replace(task);
        }
        let latest = |times: &mut dyn Iterator<Item = (usize, f64)>| {
            times.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(task, _)| task)
        };
        let ending = |task: usize| (task, self.slots[task].finish);
        let holds_up = |&task: &usize| {
            let arrival = |edge: &Edge| self.slots[edge.task].reaches(self.slots[task].unit, edge);
            let results = problem.tasks[task].before.iter().map(|edge| (edge.task, arrival(edge)));
            latest(&mut previous[task].map(ending).into_iter().chain(results))
        };
        let last = latest(&mut self.order.iter().copied().map(ending));
        let mut path: Vec<_> = iter::successors(last, holds_up).collect();
        path.reverse();
        path
    }
}

/// Whether `time` is less than `other` by more than rounding could explain.
pub(crate) fn is_shorter(time: f64, other: f64) -> bool {
    time < other * (1.0 - 1e-12)
}
