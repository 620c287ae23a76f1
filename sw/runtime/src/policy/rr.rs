//! Round robin, which CEDR calls SIMPLE.

use super::{Assignment, Placement, Policy, Ready, in_order, one_by_one};

/// Gives each task to the next unit in turn that can run it, whatever the cost or the load.
#[derive(Clone, Copy, Debug)]
pub struct RoundRobin;

impl Policy for RoundRobin {
    fn name(&self) -> &'static str {
        "rr"
    }

    fn assign(&self, ready: &[Ready], placement: Placement) -> Vec<Assignment> {
        one_by_one(ready, in_order(ready), placement, next_in_turn)
    }

    fn choices_per_assignment(&self, _: usize) -> usize {
        1
    }
}

pub(super) fn next_in_turn(task: &Ready, placement: &Placement) -> Option<usize> {
    // Before any booking all units tie, and the last of them wins.
    let last = placement.units().max_by_key(|&unit| placement.last_booking(unit))?;
    let mut turn = (last + 1..placement.units().end).chain(0..=last);
    turn.find(|&unit| task.cost(unit, placement).is_some())
}
