//! CEDR's SAR, step by step in double precision.
//!
//! Its reference image carries the rounding of the single-precision FFT that made it, which no other
//! FFT repeats. So our image is held to the exact one, and the exact one to the reference.

use std::f64::consts::PI;

use anyhow::{Result, ensure};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use super::{Run, TOLERANCE, numbers};

const ROWS: usize = 256;
const COLUMNS: usize = 512;
/// The reference's own error.
const REFERENCE_TOLERANCE: f64 = 7e-6;

pub fn verify(run: &Run) -> Result<String> {
    let raw = numbers(&run.input, "rawdata_rda.txt")?;
    ensure!(raw.len() == 2 * ROWS * COLUMNS, "the raw data has {} numbers", raw.len());
    let exact = focus(raw.chunks(2).map(|pair| Complex64::new(pair[0], pair[1])).collect());
    let reference = numbers(&run.input, "correct_SAR_output.txt")?;
    let found = numbers(run.out.path(), "SAR_output.txt")?;

    let (error, theirs) = (distance(&found, &exact)?, distance(&reference, &exact)?);
    ensure!(theirs <= REFERENCE_TOLERANCE, "the reference is {theirs:.1e} from the exact image");
    ensure!(error <= TOLERANCE, "the image is {error:.1e} from the exact one");
    run.agrees("/peak", reference.iter().copied().fold(0.0, f64::max), TOLERANCE)?;
    let apart = distance(&found, &reference)?;
    Ok(format!("{error:.1e} from the exact image, {apart:.1e} from the reference"))
}

fn distance(a: &[f64], b: &[f64]) -> Result<f64> {
    ensure!(a.len() == b.len(), "one image has {} values and the other {}", a.len(), b.len());
    Ok(a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max))
}

fn focus(mut rows: Vec<Complex64>) -> Vec<f64> {
    let slant = |ground: f64| ground.hypot(5000.0);
    let window = 2.0 * (slant(10_500.0) - slant(9500.0)) / 3e8 + 2.5e-6;
    let chirp = |points: usize, span: f64, rate: f64, end: f64| -> Vec<_> {
        let times = (0..points).map(|point| point as f64 * span / (points - 1) as f64);
        times
            .map(|time| Complex64::from_polar(f64::from(time < end), PI * rate * time * time))
            .collect()
    };
    let mut range = chirp(COLUMNS, window, -2e13, 2.5e-6 / 2.0);
    FftPlanner::new().plan_fft_forward(COLUMNS).process(&mut range);
    let rate = 2.0 * 150.0 * 150.0 / (0.0566 * slant(10_000.0));
    let azimuth = chirp(ROWS, 1.0 / 3.0, rate, 2.5e-6 / (6.0 * window));

    compress(&mut rows, &range);
    let mut columns: Vec<_> =
        (0..rows.len()).map(|at| rows[at % ROWS * COLUMNS + at / ROWS]).collect();
    compress(&mut columns, &azimuth);
    let swapped = |at: usize| at % COLUMNS * ROWS + (at / COLUMNS + ROWS / 2) % ROWS;
    (0..columns.len()).map(|at| columns[swapped(at)].norm()).collect()
}

fn compress(frames: &mut [Complex64], filter: &[Complex64]) {
    let (mut planner, points) = (FftPlanner::new(), filter.len());
    planner.plan_fft_forward(points).process(frames);
    for frame in frames.chunks_mut(points) {
        frame.rotate_left(points / 2);
        frame.iter_mut().zip(filter).for_each(|(bin, gain)| *bin *= gain / points as f64);
    }
    planner.plan_fft_inverse(points).process(frames);
}
