//! A graph written out flat, with nothing left in it but what scheduling needs.

/// Each task comes after all that it depends on. Units are CPUs first, and then accelerators.
pub(crate) struct Problem {
    pub units: usize,
    pub cpus: usize,
    pub tasks: Vec<Task>,
}

#[derive(Default)]
pub(crate) struct Task {
    /// Its time on each unit: infinite where it cannot or may not run.
    pub cost: Vec<f64>,
    /// A CPU's time to take it through an accelerator, apart from its edges' copies.
    pub drive: f64,
    pub before: Vec<Edge>,
    pub after: Vec<Edge>,
    /// The first of the tasks that must share its unit.
    pub team: usize,
    /// Its position as the graph was written, which settles ties.
    pub number: usize,
}

/// A dependency, seen from one end.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    /// The other end.
    pub task: usize,
    /// The delay if the two are on different units.
    pub comm: f64,
    /// A CPU's time if one is on a CPU and the other on an accelerator.
    pub copy: f64,
}

impl Task {
    /// The units that may run it.
    pub fn units(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.cost.len()).filter(|&unit| self.cost[unit].is_finite())
    }

    /// Its time on the fastest of them.
    pub fn least_cost(&self) -> f64 {
        least(self.cost.iter().copied())
    }
}

impl Problem {
    pub fn is_cpu(&self, unit: usize) -> bool {
        unit < self.cpus
    }

    /// How long `task` takes from start to finish on `unit`, if it never waits.
    pub fn span(&self, task: usize, unit: usize) -> f64 {
        let Task { cost, drive, .. } = &self.tasks[task];
        cost[unit] + if self.is_cpu(unit) { 0.0 } else { *drive }
    }

    /// The steps in one look at every task and edge. Searches count their work in these.
    pub fn size(&self) -> usize {
        self.tasks.iter().map(|task| 4 + task.before.len()).sum()
    }
}

/// The least of some times.
pub(crate) fn least(times: impl IntoIterator<Item = f64>) -> f64 {
    times.into_iter().fold(f64::INFINITY, f64::min)
}

/// The greatest of some times, or zero.
pub(crate) fn greatest(times: impl IntoIterator<Item = f64>) -> f64 {
    times.into_iter().fold(0.0, f64::max)
}
