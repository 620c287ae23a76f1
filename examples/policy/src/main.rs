//! The `ferrogate` command with one more scheduling policy.

use ferrogate::runtime::policy::{Assignment, Ready, in_order, one_by_one};
use ferrogate::runtime::{Placement, Policy};

/// Keeps the CPUs free: a task goes to the accelerator that would finish it first, and to a CPU only
/// if no accelerator can run it.
struct Offload;

impl Policy for Offload {
    fn name(&self) -> &'static str {
        "offload"
    }

    fn assign(&self, ready: &[Ready], placement: Placement) -> Vec<Assignment> {
        one_by_one(ready, in_order(ready), placement, |task, placement| {
            let rank = |&(finish, unit): &(u64, usize)| (unit < placement.cpus(), finish);
            task.finishes(placement).min_by_key(rank).map(|(_, unit)| unit)
        })
    }
}

fn main() -> std::process::ExitCode {
    ferrogate::Registry::default().policy(&Offload).main("policy")
}
