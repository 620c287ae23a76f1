//! Element-wise arithmetic.

use ferrogate_driver::kernels::zip as job;
use ferrogate_driver::{Complex32, Driver, Error};
use ferrogate_spec::design::Unit;
use ferrogate_spec::kernels::zip::KERNEL;

use super::{JOB_OVERHEAD_CYCLES, Operation};
use crate::{Costs, Offload, Staged, Task};

/// Combines two arrays element by element.
#[derive(Clone, Debug)]
pub struct Zip {
    /// What is done to each pair.
    pub operation: Operation,
    /// The first operand.
    pub a: Vec<Complex32>,
    /// The second operand. If it is shorter, it repeats a whole number of times.
    pub b: Vec<Complex32>,
}

impl Task for Zip {
    type Output = Vec<Complex32>;

    fn name(&self) -> &'static str {
        "zip"
    }

    fn check(&self) -> Result<(), String> {
        job::count_rows(self.a.len(), self.b.len()).map(drop).map_err(|error| error.to_string())
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        let flops = match self.operation {
            Operation::Add | Operation::Sub => 2.0,
            Operation::Mul | Operation::MulConj => 6.0,
            // Each of the two real divisions takes as long as five other operations.
            Operation::Div => 19.0,
        };
        self.a.len() as f64 * flops * costs.flop
    }

    fn run_on_cpu(self) -> Self::Output {
        let mut result = vec![Complex32::ZERO; self.a.len()];
        for (a, result) in self.a.chunks(self.b.len()).zip(result.chunks_mut(self.b.len())) {
            ferrogate_kernels::zip::apply_all(self.operation, a, &self.b, result);
        }
        result
    }

    fn offload(&self, unit: &Unit) -> Option<Offload> {
        let bytes_out = size_of_val(&self.a[..]);
        (*unit.kernel == KERNEL).then(|| Offload {
            cycles: self.a.len() as u64 + JOB_OVERHEAD_CYCLES,
            buffers: 2,
            bytes_in: bytes_out + size_of_val(&self.b[..]),
            bytes_out,
        })
    }

    fn stage(&self, driver: &mut Driver) -> Result<Staged<Self::Output>, Error> {
        let (a, b) = (driver.upload(&self.a)?, driver.upload(&self.b)?);
        let job = job::Zip {
            a: a.view(),
            b: b.view().stride(0),
            destination: a.view(),
            length: b.len(),
            rows: a.len() / b.len(),
            operation: self.operation,
        };
        Ok(Staged::new(job, move |driver| Ok(driver.read(&a)?.to_vec())))
    }
}
