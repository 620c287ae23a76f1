//! Earliest task first.

use super::{Assignment, Placement, Policy, Ready};

/// Again and again takes the task and the unit that would finish first, out of all pairs. A tie
/// goes to the first task and then to the lowest unit.
#[derive(Clone, Copy, Debug)]
pub struct EarliestTaskFirst;

impl Policy for EarliestTaskFirst {
    fn name(&self) -> &'static str {
        "etf"
    }

    fn needs_arrival_order(&self) -> bool {
        false
    }

    fn assign(&self, ready: &[Ready], mut placement: Placement) -> Vec<Assignment> {
        // A unit finishes its cheapest task first, so only that one needs weighing.
        let cheapest_last = |unit| {
            let costs =
                (0..ready.len()).rev().map(|group| (ready[group].cost(unit, &placement), group));
            let mut costs: Vec<_> =
                costs.filter_map(|(cost, group)| Some((cost?, group))).collect();
            costs.sort_by_key(|&(cost, _)| std::cmp::Reverse(cost));
            costs
        };
        let mut candidates: Vec<_> = placement.units().map(cheapest_last).collect();
        let mut left: Vec<_> = ready.iter().map(|group| group.count).collect();
        let next = || {
            let offers = candidates.iter_mut().enumerate().filter_map(|(unit, groups)| {
                while groups.pop_if(|(_, group)| left[*group] == 0).is_some() {}
                let &(cost, group) = groups.last()?;
                Some((placement.finish_time(unit, cost), group, unit, cost))
            });
            let (_, group, unit, cost) = offers.min()?;
            placement.book(unit, cost);
            left[group] -= 1;
            Some(Assignment::single(group, unit))
        };
        std::iter::from_fn(next).collect()
    }
}
