//! Fourier transforms of any length, planned once per process.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use ferrogate_spec::kernels::fft::Direction;
use num_complex::Complex32;
use rustfft::{Fft, FftDirection, FftPlanner};

static PLANNER: LazyLock<Mutex<FftPlanner<f32>>> = LazyLock::new(|| FftPlanner::new().into());

/// What one thread has used, so that a repeated call takes no lock and allocates nothing.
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
        let plan = plans.entry((points, direction)).or_insert_with(|| {
            PLANNER.lock().unwrap_or_else(PoisonError::into_inner).plan_fft(points, sign(direction))
        });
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
