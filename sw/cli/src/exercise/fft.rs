//! The FFT against a double-precision transform.

use anyhow::{Context, Result, ensure};
use ferrogate_driver::kernels::fft::{self as job, Direction, MAX_DECOMPOSED_POINTS};
use ferrogate_kernels::compare::{self, ANY_FRAME_SNR_DB, NOISE_SNR_DB};
use ferrogate_runtime::remote::Portable;
use ferrogate_runtime::tasks;
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::kernel::Kernel;
use ferrogate_spec::kernels::fft::{KERNEL, MAX_POINTS, MIN_POINTS};
use rand::Rng;

use super::{Exercise, Pcg64, Request, Trial, Workload};
use crate::npy::Array;

const DEFAULT_POINTS: usize = 1024;
const DEFAULT_FRAMES: usize = 256;

pub struct Fft;

impl Exercise for Fft {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn routines(&self) -> Vec<Portable> {
        vec![Portable::of::<tasks::Fft>()]
    }

    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial> {
        request.allow_only(KERNEL.name, &["--size", "--batch", "--input", "--inverse"])?;
        let units = request.units(design, KERNEL.name, |unit| *unit.kernel == KERNEL)?;
        let longest = |unit: &Unit| unit.number(&MAX_POINTS);

        let (shape, input, min_snr_db) = match request.files(KERNEL.name)? {
            Some([file]) => {
                let shape = file.shape.clone();
                let wanted = "an FFT takes (n,) or (batch, n)";
                ensure!(matches!(shape.len(), 1 | 2), "{}, but {wanted}", file.describe());
                job::check_points(shape[shape.len() - 1], MAX_DECOMPOSED_POINTS)
                    .with_context(|| file.describe())?;
                (shape, super::read(file)?, ANY_FRAME_SNR_DB)
            }
            None => {
                let default_points = DEFAULT_POINTS.min(longest(units[0]));
                let default_frames = if request.brief { 1 } else { DEFAULT_FRAMES };
                let shape = request.batch_shape([default_frames, default_points])?;
                job::check_points(shape[shape.len() - 1], MAX_DECOMPOSED_POINTS)?;
                let [input] = request.noise([shape.iter().product()]);
                (shape, input, NOISE_SNR_DB)
            }
        };
        let points = shape[shape.len() - 1];
        let frames = input.len() / points;
        let (direction, word) = match request.inverse {
            true => (Direction::Inverse, "inverse"),
            false => (Direction::Forward, "forward"),
        };

        let workload = Workload {
            unit: units
                .iter()
                .copied()
                .find(|unit| longest(unit) >= points)
                .unwrap_or(units[0])
                .clone(),
            description: format!("{word}, {points} points × {frames}"),
            amount: input.len() as u64,
            counted_in: "samples",
        };
        let trial = Trial::new(
            workload,
            [Array { shape: shape.clone(), elements: input }],
            shape,
            move |[source], destination| {
                Box::new(job::Fft { source, destination, points, frames, direction })
            },
            move |[input], result| compare::fft(direction, points, input, result, min_snr_db),
        );
        Ok(trial.in_pieces(move |driver, unit, [it]| job::run(driver, unit, direction, points, it)))
    }

    fn corners(&self, unit: &Unit) -> Vec<Request> {
        vec![
            Request::sized(unit.number(&MAX_POINTS)).times(2),
            Request { inverse: true, ..Request::sized(MIN_POINTS).times(5) },
        ]
    }

    fn draw(&self, unit: &Unit, elements: usize, random: &mut Pcg64) -> Request {
        let longest = unit.number(&MAX_POINTS).min(elements);
        let points = 1_usize << random.random_range(MIN_POINTS.ilog2()..=longest.ilog2());
        let frames = random.random_range(1..=elements / points);
        Request { inverse: random.random(), ..Request::sized(points).times(frames) }
    }
}
