//! Signal processing that several applications share.

use std::ops::Range;

use ferrogate_runtime::tasks::{Direction, Fft, Operation, Stage, Zip};
use ferrogate_runtime::{Array, Complex32, Context, Error, Handle};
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
    response: Array<Complex32>,
}

impl Filter {
    /// Multiplies each frame's spectrum by `response`.
    pub fn with_response(response: impl Into<Array<Complex32>>) -> Self {
        Self { operation: Operation::Mul, response: response.into() }
    }

    /// Convolves frames of `points` with `taps`, cyclically.
    pub fn convolving(context: &Context, taps: &[Complex32], points: usize) -> Self {
        let mut frame = taps.to_vec();
        frame.resize(points, Complex32::ZERO);
        Self::with_response(context.submit(Fft::forward(frame)))
    }

    /// Correlates them instead: element n becomes Σ frame\[n + t\]·conj(taps\[t\]).
    pub fn correlating(context: &Context, taps: &[Complex32], points: usize) -> Self {
        Self { operation: Operation::MulConj, ..Self::convolving(context, taps, points) }
    }

    /// Starts filtering a batch of frames, as one chain that the application need not attend to.
    pub fn apply(&self, context: &Context, frames: Vec<Complex32>) -> Array<Complex32> {
        let points = self.response.len();
        let spectra = context.submit(Fft::frames(Direction::Forward, points, frames));
        let products = context.submit(Zip::of(self.operation, spectra, &self.response));
        context.submit(Fft::frames(Direction::Inverse, points, products)).into()
    }
}

/// A stage that is cut into bands, so that CPUs share it and accelerators start on the first band
/// while later ones are being made.
pub struct Banded {
    /// Its name in traces.
    pub name: &'static str,
    /// What all the bands cost together.
    pub flops: usize,
    /// The lines that it makes, and the bands that share them equally.
    pub lines: usize,
    pub bands: usize,
}

impl Banded {
    /// Has `make` turn the whole of `inputs` into each band's lines, and gives each band to `then`.
    pub fn run<T: Send + 'static, U>(
        self,
        context: &Context,
        inputs: &[Array<Complex32>],
        make: impl Fn(&[&[Complex32]], Range<usize>) -> T + Clone + Send + 'static,
        mut then: impl FnMut(T) -> U,
    ) -> Result<Vec<U>, Error> {
        let Self { name, flops, lines, bands } = self;
        let stage = |band: usize| {
            let (make, own) = (make.clone(), band * lines / bands..(band + 1) * lines / bands);
            Stage::reading(name, flops / bands, inputs, move |inputs| make(inputs, own))
        };
        let handles = context.submit_all((0..bands).map(stage));
        handles.into_iter().map(Handle::wait).map(|band| band.map(&mut then)).collect()
    }
}

/// The frames of `points` in a matrix that is kept in bands.
pub fn frames<'a>(bands: &[&'a [Complex32]], points: usize) -> Vec<&'a [Complex32]> {
    bands.iter().flat_map(|band| band.chunks_exact(points)).collect()
}

/// The given `columns` of a matrix of rows of `width`, one after another.
pub fn transpose(bands: &[&[Complex32]], width: usize, columns: Range<usize>) -> Vec<Complex32> {
    // Rows a power of two apart share a set of the cache, which has room for only a few.
    const AT_ONCE: usize = 8;
    let rows = frames(bands, width);
    let mut turned = vec![Complex32::ZERO; rows.len() * columns.len()];
    for (top, few) in (0..).step_by(AT_ONCE).zip(rows.chunks(AT_ONCE)) {
        for (column, line) in columns.clone().zip(turned.chunks_exact_mut(rows.len())) {
            line[top..].iter_mut().zip(few).for_each(|(element, row)| *element = row[column]);
        }
    }
    turned
}

/// The absolute values, several times faster than by `hypot`. Doubles keep the squares in range.
pub fn magnitudes(bands: &[&[Complex32]]) -> Vec<f32> {
    let magnitude =
        |it: &Complex32| (f64::from(it.re).powi(2) + f64::from(it.im).powi(2)).sqrt() as f32;
    let mut all = Vec::with_capacity(bands.iter().map(|band| band.len()).sum());
    bands.iter().for_each(|band| all.extend(band.iter().map(magnitude)));
    all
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
