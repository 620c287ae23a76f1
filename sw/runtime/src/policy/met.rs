//! Minimum execution time.

use std::cmp::Reverse;

use super::{Assignment, Placement, Policy, Ready, in_order, one_by_one};

/// Gives each task to the kind of unit that runs it fastest, whatever the load. A tie goes to the
/// later kind, and units of one kind take turns.
#[derive(Clone, Copy, Debug)]
pub struct MinimumExecution;

impl Policy for MinimumExecution {
    fn name(&self) -> &'static str {
        "met"
    }

    fn assign(&self, ready: &[Ready], placement: Placement) -> Vec<Assignment> {
        one_by_one(ready, in_order(ready), placement, |task, placement| {
            let rank = |&(cost, unit): &(u64, usize)| {
                (cost, Reverse(placement.kind(unit)), placement.last_booking(unit))
            };
            task.costs(placement).min_by_key(rank).map(|(_, unit)| unit)
        })
    }
}
