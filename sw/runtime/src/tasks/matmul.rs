//! Matrix products.

use ferrogate_driver::kernels::matmul as job;
use ferrogate_driver::{Driver, Error};
use ferrogate_kernels::matmul::Element;
use ferrogate_spec::design::Unit;
use ferrogate_spec::kernels::matmul::{COLUMNS, DEPTH};

use super::{JOB_OVERHEAD_CYCLES, Shape};
use crate::{Costs, Offload, Staged, Task};

/// Multiplies dense row-major matrices of `i32`, `f32` or `Complex32`.
#[derive(Clone, Debug)]
pub struct Matmul<T> {
    /// M, K and N.
    pub shape: Shape,
    /// M rows of K.
    pub a: Vec<T>,
    /// K rows of N.
    pub b: Vec<T>,
}

impl<T: Element + job::Element + Send> Task for Matmul<T> {
    type Output = Vec<T>;

    fn name(&self) -> &'static str {
        "matmul"
    }

    fn check(&self) -> Result<(), String> {
        job::check_operands(self.shape, &self.a, &self.b).map_err(|error| error.to_string())
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        job::real_multiplications::<T>(self.shape) as f64 * costs.multiply_accumulate
    }

    fn run_on_cpu(self) -> Self::Output {
        let mut c = vec![T::default(); self.shape.lengths()[2]];
        T::multiply(self.shape, &self.a, &self.b, &mut c);
        c
    }

    fn offload(&self, unit: &Unit) -> Option<Offload> {
        job::check_unit::<T>(unit).ok()?;
        let [a, b, c] = self.shape.lengths().map(|length| length.saturating_mul(size_of::<T>()));
        let bytes_in = c.saturating_add(a + b);
        let lanes = (unit.number(&DEPTH) * unit.number(&COLUMNS)) as u64;
        let computing = job::real_multiplications::<T>(self.shape) / lanes;
        let cycles = computing.max(bytes_in as u64 / 8) + JOB_OVERHEAD_CYCLES;
        Some(Offload { cycles, buffers: 3, bytes_in, bytes_out: c })
    }

    fn stage(&self, driver: &mut Driver) -> Result<Staged<Self::Output>, Error> {
        let (a, b) = (driver.upload(&self.a)?, driver.upload(&self.b)?);
        let c = driver.alloc(self.shape.lengths()[2])?;
        let job = job::Matmul { a: a.view(), b: b.view(), c: c.view(), shape: self.shape };
        Ok(Staged::new(job, move |driver| Ok(driver.read(&c)?.to_vec())))
    }
}
