//! Schedules the whole graph again and again, each time learning from the schedule before.

use rand::Rng;

use crate::draft::{Draft, Heading, Offer};
use crate::list::{Lookahead, list};
use crate::problem::{Problem, greatest};
use crate::schedule::{Proposal, Schedule, is_shorter};

/// What a pass weighs beside a task's finish.
#[derive(Clone, Copy, Default)]
struct Weights {
    /// The least time that must follow, as in PEFT.
    lookahead: f64,
    /// The time for which units are kept busy. Where work is plentiful, waiting for the fastest pays.
    busy_time: f64,
    /// Transfers to where the followers ran last time.
    locality: f64,
}

/// Makes as many passes as take the time of `tries` drafts, and gives the best schedule.
pub(super) fn repeat(
    lookahead: &Lookahead,
    mut best: Schedule,
    tries: usize,
    rng: &mut impl Rng,
) -> Schedule {
    let (problem, bound) = (lookahead.problem, lookahead.lower_bound());
    let mut best_weights = Weights::default();
    for _ in 0..tries / (problem.units + 8) {
        if !is_shorter(bound, best.makespan) {
            break;
        }
        let weights = best_weights.varied(rng);
        let ranks = match rng.random_bool(0.25) {
            true => lookahead.ranks.clone(),
            false => mirror(problem, Heading::Backward, &best)
                .slots
                .iter()
                .map(|slot| slot.finish)
                .collect(),
        };
        let jitter = rng.random::<f64>().powi(2) * best.makespan / 20.0;
        let ranks: Vec<_> = ranks.iter().map(|rank| rank + jitter * rng.random::<f64>()).collect();
        let score = |task: usize, offer: &Offer| {
            let unit = offer.slot.unit;
            let transfers =
                problem.tasks[task].after.iter().map(|edge| match best.slots[edge.task].unit {
                    there if there == unit => 0.0,
                    there if problem.is_cpu(there) == problem.is_cpu(unit) => edge.comm,
                    _ => edge.comm + edge.copy,
                });
            offer.slot.finish
                + weights.lookahead * lookahead.tails[task][unit]
                + weights.busy_time * offer.work()
                + weights.locality * greatest(transfers)
        };
        let listed = list(problem, Heading::Forward, &ranks, score);
        let packed =
            mirror(problem, Heading::Forward, &mirror(problem, Heading::Backward, &listed));
        if packed.makespan <= best.makespan {
            (best, best_weights) = (packed, weights);
        }
    }
    best
}

/// Packs the same tasks on the same units the other way, from the one that ended last. That closes
/// gaps, and shows how urgent each task really is.
fn mirror(problem: &Problem, heading: Heading, schedule: &Schedule) -> Schedule {
    let Proposal { mut order, units } = schedule.proposal();
    order.sort_by_key(|&task| schedule.slots[task].finish.to_bits());
    order.reverse();
    Draft::follow(problem, heading, &Proposal { order, units })
}

impl Weights {
    fn varied(self, rng: &mut impl Rng) -> Self {
        let mut vary = |weight, most: f64| match rng.random_bool(0.5) {
            true => weight,
            false => most * rng.random::<f64>().powi(2),
        };
        Self {
            lookahead: vary(self.lookahead, 1.5),
            busy_time: vary(self.busy_time, 16.0),
            locality: vary(self.locality, 1.5),
        }
    }
}
