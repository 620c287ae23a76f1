//! ZIP against the definition of each operation.

use anyhow::Result;
use ferrogate_driver::kernels::zip::{self as job, Operation};
use ferrogate_kernels::compare;
use ferrogate_kernels::zip::apply;
use ferrogate_runtime::remote::Portable;
use ferrogate_runtime::tasks;
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::kernel::Kernel;
use ferrogate_spec::kernels::zip::KERNEL;
use num_complex::Complex32;
use rand::Rng;

use super::{Exercise, Pcg64, Request, Trial, Workload};

pub struct Zip;

impl Exercise for Zip {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn routines(&self) -> Vec<Portable> {
        vec![Portable::of::<tasks::Zip>()]
    }

    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial> {
        request.allow_only(KERNEL.name, &["--size", "--batch", "--input", "--op"])?;
        let unit = request.unit_of(design, &KERNEL)?.clone();
        let operation = request.op(Operation::ALL.map(|it| (it.name(), it)))?;
        let operation = operation.unwrap_or(Operation::Mul);
        let operands = request.operands::<Complex32, 2>(KERNEL.name)?;

        let (shape, elements) = (operands[0].shape.clone(), operands[0].elements.len());
        let length = shape.last().copied().unwrap_or(1);
        let description = format!("{}, {elements} elements", operation.name());
        let trial = Trial::new(
            Workload { unit, description, amount: elements as u64, counted_in: "elements" },
            operands,
            shape,
            move |[a, b], destination| {
                Box::new(job::Zip { a, b, destination, length, rows: elements / length, operation })
            },
            move |[a, b], result| {
                let expected = a.iter().zip(b).map(|(&a, &b)| apply(operation, a, b));
                compare::exact(&expected.collect::<Vec<_>>(), result)
            },
        );
        Ok(trial.in_pieces(move |driver, unit, [a, b]| job::run(driver, unit, operation, a, b)))
    }

    fn corners(&self, _: &Unit) -> Vec<Request> {
        Operation::ALL.map(|operation| Request::sized(37).times(2).doing(operation.name())).into()
    }

    fn draw(&self, _: &Unit, elements: usize, random: &mut Pcg64) -> Request {
        let rows = random.random_range(1..=4);
        let operation = Operation::ALL[random.random_range(0..Operation::ALL.len())];
        Request::sized(random.random_range(1..=elements / rows)).times(rows).doing(operation.name())
    }
}
