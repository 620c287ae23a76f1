//! What a policy knows about the units.

use ferrogate_spec::registers::MAX_UNITS;

/// The most CPU workers.
pub const MAX_CPUS: usize = 32;

/// The load on each unit: CPUs first, then the design's accelerators. Times are nanoseconds.
///
/// It is plain data with no pointers, so that it can live in shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Placement {
    now: u64,
    units: u64,
    next_in_turn: u64,
    loads: [Load; MAX_CPUS + MAX_UNITS],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
struct Load {
    /// When the unit is expected to run out of work.
    free_at: u64,
    /// The estimates of its unfinished tasks, summed.
    backlog: u64,
}

impl Placement {
    /// That many idle units, at time zero.
    pub fn new(units: usize) -> Self {
        let loads = [Load::default(); MAX_CPUS + MAX_UNITS];
        Self { now: 0, units: units.min(loads.len()) as u64, next_in_turn: 0, loads }
    }

    /// Every unit, starting after the one that was booked last.
    pub fn in_turn(&self) -> impl Iterator<Item = usize> + use<> {
        (self.next_in_turn as usize..self.units as usize).chain(0..self.next_in_turn as usize)
    }

    /// When `unit` would finish a task of this cost.
    pub fn finish_time(&self, unit: usize, cost: u64) -> u64 {
        self.loads[unit].free_at.max(self.now).saturating_add(cost)
    }

    /// Adds a task of this cost to the load on `unit`.
    pub fn book(&mut self, unit: usize, cost: u64) {
        let backlog = self.loads[unit].backlog.saturating_add(cost);
        self.loads[unit] = Load { free_at: self.finish_time(unit, cost), backlog };
        self.next_in_turn = (unit as u64 + 1) % self.units;
    }

    pub(crate) fn advance_to(&mut self, now: u64) {
        self.now = self.now.max(now);
    }

    /// Takes a task off `unit`, and so corrects for how long it really took.
    pub(crate) fn release(&mut self, unit: usize, cost: u64) {
        let backlog = self.loads[unit].backlog.saturating_sub(cost);
        self.loads[unit] = Load { free_at: self.now.saturating_add(backlog), backlog };
    }
}
