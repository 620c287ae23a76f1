//! Signal processing that several applications share.

use std::sync::Arc;

use ferrogate_runtime::tasks::{Direction, Fft, Operation, Stage, Zip};
use ferrogate_runtime::{Complex32, Context, Error};
use rand::RngCore;

use crate::SceneRng;

/// What a sine and a cosine take together, counted in simple operations.
pub const PHASOR_FLOPS: usize = 60;
/// A square root takes as long as eight of them.
pub const MAGNITUDE_FLOPS: usize = 11;
/// Moving an element of a large matrix, cache misses included.
pub const TRANSPOSE_FLOPS: usize = 6;
/// Values this close to the largest count as tied with it, so that rounding does not pick the peak.
const TIE: f32 = 1e-5;

/// A spectrum that many frames are multiplied by.
pub struct Filter {
    operation: Operation,
    response: Vec<Complex32>,
}

impl Filter {
    /// Multiplies each frame's spectrum by `response`.
    pub fn with_response(response: Vec<Complex32>) -> Self {
        Self { operation: Operation::Mul, response }
    }

    /// Convolves frames of `points` with `taps`, cyclically.
    pub fn convolving(context: &Context, taps: &[Complex32], points: usize) -> Result<Self, Error> {
        let mut frame = taps.to_vec();
        frame.resize(points, Complex32::ZERO);
        Ok(Self::with_response(context.read(&context.call(Fft::forward(frame))?)?.to_vec()))
    }

    /// Correlates them instead: element n becomes Σ frame\[n + t\]·conj(taps\[t\]).
    pub fn correlating(
        context: &Context,
        taps: &[Complex32],
        points: usize,
    ) -> Result<Self, Error> {
        Ok(Self { operation: Operation::MulConj, ..Self::convolving(context, taps, points)? })
    }
}

/// Runs each batch of frames through its filter, all at once.
pub fn filter<const N: usize>(
    context: &Context,
    batches: [(&Filter, Vec<Complex32>); N],
) -> Result<[Vec<Complex32>; N], Error> {
    let mut out = Vec::new();
    for (Filter { operation, response }, samples) in batches {
        let points = response.len();
        let a = context.call(Fft::frames(Direction::Forward, points, samples))?;
        let samples = context.call(Zip::of(*operation, a, response.clone()))?;
        let filtered = context.call(Fft::frames(Direction::Inverse, points, samples))?;
        out.push(context.read(&filtered)?.to_vec());
    }
    Ok(out.try_into().unwrap())
}

/// Transposes a matrix, as a task.
pub fn turn_corner(
    context: &Context,
    matrix: Arc<Vec<Complex32>>,
    columns: usize,
) -> Result<Vec<Complex32>, Error> {
    let flops = matrix.len() * TRANSPOSE_FLOPS;
    context.call(Stage::new("transpose", flops, move || transpose(&matrix, columns, |it| it)))
}

/// Transposes a row-major matrix and converts its elements.
pub fn transpose<T: Copy, U: Copy + Default>(
    matrix: &[T],
    columns: usize,
    convert: impl Fn(T) -> U,
) -> Vec<U> {
    // Rows a power of two apart share a set of the cache, which has room for only a few.
    const BAND: usize = 8;
    let rows = matrix.len() / columns;
    let mut turned = vec![U::default(); matrix.len()];
    for (top, band) in (0..).step_by(BAND).zip(matrix.chunks(BAND * columns)) {
        for (column, line) in turned.chunks_exact_mut(rows).enumerate() {
            for (element, row) in line[top..].iter_mut().zip(band.chunks_exact(columns)) {
                *element = convert(row[column]);
            }
        }
    }
    turned
}

/// The absolute value, several times faster than `hypot`. Double precision keeps the squares in range.
pub fn magnitude(number: Complex32) -> f32 {
    (f64::from(number.re).powi(2) + f64::from(number.im).powi(2)).sqrt() as f32
}

/// The first position of the largest magnitude, unless all are zero.
pub fn peak(magnitudes: &[f32]) -> Result<Option<usize>, Error> {
    // Without their signs, floats sort as their bits do, with infinity and NaN on top.
    let largest = f32::from_bits(magnitudes.iter().map(|it| it.abs().to_bits()).max().unwrap_or(0));
    if !largest.is_finite() {
        return Err(overflow());
    }
    Ok(magnitudes.iter().position(|&it| it > 0.0 && it >= largest * (1.0 - TIE)))
}

/// The error for a result that is not finite.
pub fn overflow() -> Error {
    Error::Invalid("the result overflows a 32-bit float; scale the input down".to_owned())
}

/// The number of length 1 at `angle`, which is reduced in double precision.
pub fn phasor(angle: f64) -> Complex32 {
    let (sin, cos) = angle.sin_cos();
    Complex32::new(cos as f32, sin as f32)
}

/// Samples whose parts are uniform within ±`level`.
pub fn noise(rng: &mut SceneRng, length: usize, level: f32) -> Vec<Complex32> {
    let step = level / i32::MAX as f32;
    let sample = |bits: u64| Complex32::new(bits as i32 as f32, (bits >> 32) as i32 as f32) * step;
    (0..length).map(|_| sample(rng.next_u64())).collect()
}
