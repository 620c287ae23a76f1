//! HEFT at run time.

use std::cmp::Reverse;
use std::iter::repeat_n;

use super::{Assignment, Placement, Policy, Ready, one_by_one};

/// Takes the tasks by their mean cost over the kinds of unit that can run them, largest first, and
/// gives each to the unit that would finish it first. A tie goes to the lowest unit.
#[derive(Clone, Copy, Debug)]
pub struct HeftRt;

impl Policy for HeftRt {
    fn name(&self) -> &'static str {
        "heft-rt"
    }

    fn needs_arrival_order(&self) -> bool {
        false
    }

    fn assign(&self, ready: &[Ready], placement: Placement) -> Vec<Assignment> {
        let mut groups: Vec<_> =
            ready.iter().map(|task| mean_cost(task, &placement)).enumerate().collect();
        groups.sort_by_key(|&(_, mean)| Reverse(mean));
        let order = groups.into_iter().flat_map(|(group, _)| repeat_n(group, ready[group].count));
        one_by_one(ready, order, placement, |task, placement| {
            task.finishes(placement).min().map(|(_, unit)| unit)
        })
    }
}

fn mean_cost(task: &Ready, placement: &Placement) -> u64 {
    let kinds = || task.costs(placement).filter(|&(_, unit)| placement.kind(unit) == unit);
    kinds().map(|(cost, _)| cost).fold(0, u64::saturating_add) / kinds().count() as u64
}
