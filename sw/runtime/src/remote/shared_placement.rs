//! The units' load, for processes that each place their own tasks.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytemuck::Zeroable;

use crate::placement::{Load, MAX_UNITS_AND_CPUS};
use crate::policy::{Assignment, Ready, Target};
use crate::{Placement, Policy};

/// Bookings in memory that processes share.
///
/// It has no lock, and a booking lapses with time instead of being given back. So a process may
/// die at any point. Any value is a valid one: at worst, tasks go to a slower unit.
#[derive(Zeroable)]
#[repr(C)]
pub struct SharedPlacement {
    bookings: AtomicU64,
    free_at: [AtomicU64; MAX_UNITS_AND_CPUS],
    last_booking: [AtomicU64; MAX_UNITS_AND_CPUS],
}

impl SharedPlacement {
    /// Has `policy` place the `ready` tasks on the units of `idle`, and books them.
    pub fn assign(
        &self,
        policy: &dyn Policy,
        ready: &[Ready],
        idle: &Placement,
        now: u64,
    ) -> Vec<Assignment> {
        let load = |unit: usize| {
            let free_at = self.free_at[unit].load(Relaxed).max(now);
            Load {
                free_at,
                backlog: free_at - now,
                last_booking: self.last_booking[unit].load(Relaxed),
            }
        };
        let assignments = policy.assign(ready, idle.loaded(now, self.bookings.load(Relaxed), load));
        for &Assignment { group, count, target, .. } in &assignments {
            let unit = match target {
                Target::Unit(unit) => unit,
                Target::AnyCpu => {
                    (0..idle.cpus()).min_by_key(|&cpu| load(cpu).free_at).unwrap_or(0)
                }
            };
            if let Some(cost) = ready.get(group).and_then(|group| group.cost(unit, idle)) {
                let free_at = load(unit).free_at.saturating_add(cost.saturating_mul(count as u64));
                self.free_at[unit].store(free_at, Relaxed);
                self.last_booking[unit]
                    .store(self.bookings.fetch_add(1, Relaxed).wrapping_add(1), Relaxed);
            }
        }
        assignments
    }

    /// Forgets the load, for when no process is running. Whose turn it is stays.
    pub fn clear(&self) {
        self.free_at.iter().for_each(|free_at| free_at.store(0, Relaxed));
    }
}
