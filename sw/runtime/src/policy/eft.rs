//! Earliest finish time.

use std::cmp::Reverse;

use super::{Assignment, Placement, Policy, Ready, in_order, one_by_one};

/// Gives each task in order of arrival to the unit that would finish it first. A tie goes to the
/// highest unit.
#[derive(Clone, Copy, Debug)]
pub struct EarliestFinish;

impl Policy for EarliestFinish {
    fn name(&self) -> &'static str {
        "eft"
    }

    fn assign(&self, ready: &[Ready], placement: Placement) -> Vec<Assignment> {
        one_by_one(ready, in_order(ready), placement, |task, placement| {
            let best = task.finishes(placement).min_by_key(|&(time, unit)| (time, Reverse(unit)));
            best.map(|(_, unit)| unit)
        })
    }
}
