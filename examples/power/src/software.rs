use ferrogate::prelude::*;

use crate::{Args, KERNEL};

/// The power of this many samples.
#[derive(PartialEq, Eq, Hash)]
pub struct Power(pub usize);

impl Routine for Power {
    type Input = Complex32;
    type Output = f32;

    fn name(&self) -> &'static str {
        KERNEL.name
    }

    fn check(&self, inputs: &[Array<Complex32>]) -> Result<usize, String> {
        let suits = self.0 > 0 && matches!(inputs, [samples] if samples.len() == self.0);
        suits.then_some(self.0).ok_or(format!("power takes one array of {} samples", self.0))
    }

    // The golden model, which also runs when a task goes to a CPU.
    fn compute(&self, inputs: &[&[Complex32]], powers: &mut [f32]) {
        powers.iter_mut().zip(inputs[0]).for_each(|(power, z)| *power = z.re * z.re + z.im * z.im);
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        3.0 * self.0 as f64 * costs.flop
    }

    fn demand(&self, unit: &Unit, tasks: usize) -> Option<Demand> {
        let beats = self.0 as u64;
        let demand = Demand { cycles: beats + 145, reads: vec![beats], writes: vec![beats / 2] };
        (*unit.kernel == KERNEL && tasks == 1).then_some(demand)
    }

    fn job(&self, inputs: &[View<Complex32>], output: View<f32>, _: usize) -> Box<dyn Job> {
        let (samples, length) = (inputs[0].clone(), self.0);
        job(&KERNEL, move |_| {
            let from = samples.region("samples", 1, length)?;
            let to = output.region("powers", 1, length)?;
            let (source, destination) = (from.address(), to.address());
            let arguments = Args { source, destination, length: length as u32 };
            Ok(Plan::new(&arguments, [from], [to], length as u64))
        })
    }
}

/// What `sim power` does.
pub struct PowerExercise;

impl Exercise for PowerExercise {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn prepare(&self, request: &Request, design: &Design) -> anyhow::Result<Trial> {
        request.allow_only(KERNEL.name, &["--size", "--input"])?;
        let unit = request.unit_of(design, &KERNEL)?;
        let [samples] = request.operands(KERNEL.name)?;
        Trial::of_routine(unit, Power(samples.elements.len()), [samples])
    }
}
