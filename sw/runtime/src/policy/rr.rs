//! Round robin.

use super::{Assignment, Estimates, Policy, one_by_one};
use crate::Placement;

/// Gives each task to the next unit in turn that can run it, whatever the cost or the load.
#[derive(Clone, Copy, Debug)]
pub struct RoundRobin;

impl Policy for RoundRobin {
    fn name(&self) -> &'static str {
        "rr"
    }

    fn assign(&self, ready: &[Estimates], placement: Placement) -> Vec<Assignment> {
        one_by_one(ready, placement, |estimates, placement| {
            placement.in_turn().find(|&unit| estimates[unit].is_some())
        })
    }
}
