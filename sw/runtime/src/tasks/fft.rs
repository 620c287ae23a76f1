//! Fourier transforms.

use ferrogate_driver::kernels::fft as job;
use ferrogate_driver::{Complex32, Driver, Error};
use ferrogate_spec::design::Unit;
use ferrogate_spec::kernels::fft::LANES;

use super::{Direction, JOB_OVERHEAD_CYCLES};
use crate::{Costs, Offload, Staged, Task};

/// Transforms frames of any length. Lengths that no accelerator takes go to a CPU.
#[derive(Clone, Debug)]
pub struct Fft {
    /// Forward or inverse.
    pub direction: Direction,
    /// The length of a frame.
    pub points: usize,
    /// One or more frames.
    pub samples: Vec<Complex32>,
}

impl Fft {
    /// The forward transform of one frame.
    pub fn forward(samples: Vec<Complex32>) -> Self {
        Self { direction: Direction::Forward, points: samples.len(), samples }
    }

    /// The inverse transform of one frame.
    pub fn inverse(samples: Vec<Complex32>) -> Self {
        Self { direction: Direction::Inverse, ..Self::forward(samples) }
    }
}

impl Task for Fft {
    type Output = Vec<Complex32>;

    fn name(&self) -> &'static str {
        "fft"
    }

    fn check(&self) -> Result<(), String> {
        job::count_frames(self.samples.len(), self.points).map(drop).map_err(|e| e.to_string())
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        self.samples.len() as f64 * (self.points as f64).log2() * costs.fft_point_stage
    }

    fn run_on_cpu(mut self) -> Self::Output {
        ferrogate_kernels::fft::transform(self.direction, self.points, &mut self.samples);
        self.samples
    }

    fn offload(&self, unit: &Unit) -> Option<Offload> {
        job::check_points(self.points, job::max_points(unit).ok()?).ok()?;
        // The pipeline holds about two frames.
        let steps = (self.samples.len() + 2 * self.points) / unit.number(&LANES);
        let bytes = size_of_val(&self.samples[..]);
        let cycles = steps as u64 + JOB_OVERHEAD_CYCLES;
        Some(Offload { cycles, buffers: 1, bytes_in: bytes, bytes_out: bytes })
    }

    fn stage(&self, driver: &mut Driver) -> Result<Staged<Self::Output>, Error> {
        let buffer = driver.upload(&self.samples)?;
        let job = job::Fft {
            source: buffer.view(),
            destination: buffer.view(),
            points: self.points,
            frames: self.samples.len() / self.points,
            direction: self.direction,
        };
        Ok(Staged::new(job, move |driver| Ok(driver.read(&buffer)?.to_vec())))
    }
}
