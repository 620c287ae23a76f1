//! List scheduling: takes the most urgent ready task, and gives it the unit that scores best.
//!
//! HEFT is from Topcuoglu, Hariri and Wu, IEEE TPDS 2002; PEFT from Arabnejad and Barbosa, IEEE
//! TPDS 2014.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::draft::{Draft, Heading, Offer};
use crate::problem::{Edge, Problem, Task, greatest, least};
use crate::schedule::{Schedule, is_shorter};

/// What lies ahead of each task.
pub(crate) struct Lookahead<'a> {
    pub problem: &'a Problem,
    /// HEFT's rank: the longest path from a task's start to the end, by mean costs.
    pub ranks: Vec<f64>,
    /// PEFT's optimistic cost table: the least time from a task's finish on each unit to the end.
    pub tails: Vec<Vec<f64>>,
}

impl<'a> Lookahead<'a> {
    pub fn of(problem: &'a Problem) -> Self {
        let mut ranks = vec![0.0; problem.tasks.len()];
        let mut tails = vec![vec![0.0_f64; problem.units]; problem.tasks.len()];
        for (index, task) in problem.tasks.iter().enumerate().rev() {
            let onward = task.after.iter().map(|edge| edge.comm + edge.copy + ranks[edge.task]);
            ranks[index] =
                mean(task.units().map(|unit| problem.span(index, unit))) + greatest(onward);

            let to_end = |unit| problem.span(index, unit) + tails[index][unit];
            let to_end: Vec<_> = (0..problem.units).map(to_end).collect();
            let (cpus, accelerators) = to_end.split_at(problem.cpus);
            let [by_cpu, by_accelerator] =
                [cpus, accelerators].map(|side| least(side.iter().copied()));
            for &Edge { task: source, comm, copy } in &task.before {
                for (unit, tail) in tails[source].iter_mut().enumerate() {
                    let moved = match problem.is_cpu(unit) {
                        true => by_cpu.min(by_accelerator + copy),
                        false => by_accelerator.min(by_cpu + copy),
                    };
                    *tail = tail.max(to_end[unit].min(moved + comm));
                }
            }
        }
        Self { problem, ranks, tails }
    }

    pub fn heft(&self) -> Schedule {
        list(self.problem, Heading::Forward, &self.ranks, |_, offer| offer.slot.finish)
    }

    pub fn peft(&self) -> Schedule {
        let tasks = self.problem.tasks.iter().zip(&self.tails);
        let ranks: Vec<_> =
            tasks.map(|(task, tails)| mean(task.units().map(|unit| tails[unit]))).collect();
        let score =
            |task: usize, offer: &Offer| offer.slot.finish + self.tails[task][offer.slot.unit];
        list(self.problem, Heading::Forward, &ranks, score)
    }

    /// The least time from a task's start to the end.
    pub fn shortest_way(&self, task: usize) -> f64 {
        let by = |unit| self.problem.span(task, unit) + self.tails[task][unit];
        least((0..self.problem.units).map(by))
    }

    /// No schedule beats the longest path, or the least work spread evenly.
    pub fn lower_bound(&self) -> f64 {
        let tasks = &self.problem.tasks;
        let work: f64 = tasks.iter().map(Task::least_cost).sum();
        greatest((0..tasks.len()).map(|task| self.shortest_way(task)))
            .max(work / self.problem.units as f64)
    }
}

/// Higher `ranks` and lower `score`s win. Ties go to the lower task number and the lower unit.
pub(crate) fn list(
    problem: &Problem,
    heading: Heading,
    ranks: &[f64],
    mut score: impl FnMut(usize, &Offer) -> f64,
) -> Schedule {
    let tasks = &problem.tasks;
    // Ranks that differ only by the rounding of a mean must tie.
    let grain = greatest(ranks.iter().copied()) / f64::from(u32::MAX);
    let entry =
        |task: usize| ((ranks[task] / grain).round() as u64, Reverse(tasks[task].number), task);
    let mut missing: Vec<_> = tasks.iter().map(|task| heading.edges(task)[0].len()).collect();
    let mut ready: BinaryHeap<_> =
        (0..tasks.len()).filter(|&task| missing[task] == 0).map(entry).collect();

    let (mut draft, mut homes) = (Draft::new(problem, heading), vec![None; tasks.len()]);
    while let Some((.., task)) = ready.pop() {
        let home = &mut homes[tasks[task].team];
        let units = tasks[task].units().filter(|&unit| home.is_none_or(|home| home == unit));
        let offers =
            units.map(|unit| draft.offer(task, unit)).map(|offer| (score(task, &offer), offer));
        let best = offers.reduce(|best, next| if is_shorter(next.0, best.0) { next } else { best });
        let (_, offer) = best.expect("lowering leaves each team a unit");
        *home = Some(offer.slot.unit);
        draft.book(task, offer);
        for edge in heading.edges(&tasks[task])[1] {
            missing[edge.task] -= 1;
            ready.extend((missing[edge.task] == 0).then(|| entry(edge.task)));
        }
    }
    draft.finish()
}

fn mean(times: impl Iterator<Item = f64> + Clone) -> f64 {
    times.clone().sum::<f64>() / times.count() as f64
}
