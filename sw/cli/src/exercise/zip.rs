//! ZIP against the definition of each operation.

use anyhow::{Result, ensure};
use ferrogate_driver::kernels::zip::{self as job, Operation};
use ferrogate_kernels::compare;
use ferrogate_kernels::zip::apply;
use ferrogate_spec::design::Design;
use ferrogate_spec::kernel::Kernel;
use ferrogate_spec::kernels::zip::KERNEL;

use super::{Exercise, Request, Trial, Workload, units};
use crate::npy::Array;

const DEFAULT_ELEMENTS: usize = 65_536;
const BRIEF_ELEMENTS: usize = 256;

pub struct Zip;

impl Exercise for Zip {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial> {
        request.allow_only(KERNEL.name, &["--size", "--batch", "--input", "--op"])?;
        let unit = units(design, request, KERNEL.name, |unit| *unit.kernel == KERNEL)?[0].clone();
        let operation = request.op.unwrap_or(Operation::Mul);

        let mut notices = Vec::new();
        let (shape, [a, b]) = match request.files(KERNEL.name)? {
            Some([a, b]) => {
                let wanted = "ZIP takes two of one shape";
                ensure!(a.shape == b.shape, "{} and {}, but {wanted}", a.describe(), b.describe());
                (a.shape.clone(), [a.read(&mut notices)?, b.read(&mut notices)?])
            }
            None => {
                let default_elements =
                    if request.brief { BRIEF_ELEMENTS } else { DEFAULT_ELEMENTS };
                let shape = request.batch_shape([1, default_elements])?;
                let operands = request.noise([shape.iter().product(); 2]);
                (shape, operands)
            }
        };

        let description = format!("{}, {} elements", operation.name(), a.len());
        let workload =
            Workload { unit, description, amount: a.len() as u64, counted_in: "elements" };
        Ok(Trial::new(workload, notices, move |driver, unit| {
            let elements = job::run(driver, unit, operation, &a, &b)?;
            let expected: Vec<_> =
                a.iter().zip(&b).map(|(&a, &b)| apply(operation, a, b)).collect();
            let verdict = compare::exact(&expected, &elements);
            Ok((Array { shape: shape.clone(), elements }, verdict))
        }))
    }
}
