//! Scheduling policies: pure functions from ready tasks and the units' load to a placement.

mod eft;
mod rr;

pub use eft::EarliestFinish;
pub use rr::RoundRobin;

use crate::Placement;

/// The built-in policies. The first is the default.
pub const BUILT_IN: &[&dyn Policy] = &[&EarliestFinish, &RoundRobin];

/// A task's estimated nanoseconds on each unit, or `None` where it cannot run. Every task can run
/// on the CPUs.
pub type Estimates = Vec<Option<u64>>;

/// Where one task goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// Its position among the ready tasks.
    pub task: usize,
    /// The unit.
    pub unit: usize,
}

/// Decides where tasks run.
pub trait Policy: Sync {
    /// Its name for `--scheduler`.
    fn name(&self) -> &'static str;

    /// Gives each of the `ready` tasks a unit. They join the units' queues in the order returned.
    /// `placement` is a copy, to book trial choices on.
    fn assign(&self, ready: &[Estimates], placement: Placement) -> Vec<Assignment>;
}

/// Places the tasks in order of arrival, each where `choose` says once the earlier ones are booked.
pub fn one_by_one(
    ready: &[Estimates],
    mut placement: Placement,
    choose: impl Fn(&Estimates, &Placement) -> Option<usize>,
) -> Vec<Assignment> {
    let assign = |(task, estimates): (usize, &Estimates)| {
        let unit = choose(estimates, &placement)?;
        placement.book(unit, estimates.get(unit).copied().flatten()?);
        Some(Assignment { task, unit })
    };
    ready.iter().enumerate().filter_map(assign).collect()
}
