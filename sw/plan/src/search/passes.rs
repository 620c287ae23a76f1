//! Schedules the whole graph again and again, each time learning from the schedule before.

use rand::Rng;

use crate::draft::{Draft, Heading, Offer};
use crate::list::{Outlook, list};
use crate::problem::{Problem, greatest};
use crate::schedule::{Proposal, Schedule, is_shorter};

/// What a pass weighs beside a task's finish.
#[derive(Clone, Copy, Default)]
struct Taste {
    /// The least time that must follow, as in PEFT.
    foresight: f64,
    /// The time for which units are kept busy. Where work is plentiful, waiting for the fastest pays.
    thrift: f64,
    /// Transfers to where the followers ran last time.
    loyalty: f64,
}

/// Makes as many passes as take the time of `tries` drafts, and gives the best schedule.
pub(super) fn repeat(
    outlook: &Outlook,
    mut best: Schedule,
    tries: usize,
    rng: &mut impl Rng,
) -> Schedule {
    let (problem, bound) = (outlook.problem, outlook.lower_bound());
    let mut liked = Taste::default();
    for _ in 0..tries / (problem.units + 8) {
        if !is_shorter(bound, best.makespan) {
            break;
        }
        let taste = liked.varied(rng);
        let ranks = match rng.random_bool(0.25) {
            true => outlook.ranks.clone(),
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
                + taste.foresight * outlook.tails[task][unit]
                + taste.thrift * offer.work()
                + taste.loyalty * greatest(transfers)
        };
        let listed = list(problem, Heading::Forward, &ranks, score);
        let packed =
            mirror(problem, Heading::Forward, &mirror(problem, Heading::Backward, &listed));
        if packed.makespan <= best.makespan {
            (best, liked) = (packed, taste);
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

impl Taste {
    fn varied(self, rng: &mut impl Rng) -> Self {
        let mut vary = |weight, most: f64| match rng.random_bool(0.5) {
            true => weight,
            false => most * rng.random::<f64>().powi(2),
        };
        Self {
            foresight: vary(self.foresight, 1.5),
            thrift: vary(self.thrift, 16.0),
            loyalty: vary(self.loyalty, 1.5),
        }
    }
}
