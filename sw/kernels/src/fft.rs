//! Fourier transforms of any length, with plans and scratch space cached per thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use ferrogate_spec::kernels::fft::Direction;
use num_complex::Complex32;
use rustfft::{Fft, FftDirection, FftPlanner};

#[derive(Default)]
struct Cache {
    plans: HashMap<(usize, Direction), Arc<dyn Fft<f32>>>,
    scratch: Vec<Complex32>,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

/// Transforms each frame of `points` samples in place.
///
/// # Panics
/// If `frames` is not a whole number of frames.
pub fn transform(direction: Direction, points: usize, frames: &mut [Complex32]) {
    CACHE.with_borrow_mut(|Cache { plans, scratch }| {
        let plan = plans
            .entry((points, direction))
            .or_insert_with(|| FftPlanner::new().plan_fft(points, sign(direction)));
        if scratch.len() < plan.get_inplace_scratch_len() {
            scratch.resize(plan.get_inplace_scratch_len(), Complex32::ZERO);
        }
        plan.process_with_scratch(frames, scratch);
    });
    if direction == Direction::Inverse {
        let scale = 1.0 / points as f32;
        frames.iter_mut().for_each(|sample| *sample *= scale);
    }
}

pub(crate) fn sign(direction: Direction) -> FftDirection {
    match direction {
        Direction::Forward => FftDirection::Forward,
        Direction::Inverse => FftDirection::Inverse,
    }
}
