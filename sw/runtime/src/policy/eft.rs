//! Earliest finish time.

use super::{Assignment, Estimates, Policy, one_by_one};
use crate::Placement;

/// Gives each task to the unit that would finish it first. A tie goes to the lowest unit.
#[derive(Clone, Copy, Debug)]
pub struct EarliestFinish;

impl Policy for EarliestFinish {
    fn name(&self) -> &'static str {
        "eft"
    }

    fn assign(&self, ready: &[Estimates], placement: Placement) -> Vec<Assignment> {
        one_by_one(ready, placement, |estimates, placement| {
            let finish = |unit| Some((placement.finish_time(unit, estimates[unit]?), unit));
            (0..estimates.len()).filter_map(finish).min().map(|(_, unit)| unit)
        })
    }
}
