//! An application's own code as a task.

use crate::{Costs, Task};

/// Code that only a CPU can run. Declaring it as a task makes it count in virtual time.
#[derive(Clone, Debug)]
pub struct Stage<F> {
    /// Its name in traces.
    pub name: &'static str,
    /// About how many floating-point operations it does.
    pub flops: usize,
    /// The code.
    pub body: F,
}

impl<F: FnOnce() -> T + Send + 'static, T: Send + 'static> Task for Stage<F> {
    type Output = T;

    fn name(&self) -> &'static str {
        self.name
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        self.flops as f64 * costs.flop
    }

    fn run_on_cpu(self) -> T {
        (self.body)()
    }
}
