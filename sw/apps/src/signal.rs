//! Signal processing that several applications share.

use std::ops::Range;

use ferrogate_runtime::tasks::{Direction, Fft, Operation, Stage, Zip};
use ferrogate_runtime::{Array, Complex32, Context, Element, Error};
use rand::RngCore;

use crate::SceneRng;

/// What a sine and a cosine take together, counted in simple operations.
pub const PHASOR_FLOPS: usize = 60;
/// A square root takes as long as eight of them.
const MAGNITUDE_FLOPS: usize = 11;
/// Moving an element of a large matrix, cache misses included.
pub const TRANSPOSE_FLOPS: usize = 6;
/// Values this close to the largest count as tied with it, so that rounding does not pick the peak.
const TIE: f32 = 1e-5;

/// Spectra that many frames are multiplied by, in turn.
pub struct Filter {
    points: usize,
    operation: Operation,
    response: Array<Complex32>,
}

impl Filter {
    /// Multiplies each frame's spectrum by `response`.
    pub fn with_response(response: impl Into<Array<Complex32>>) -> Self {
        let response = response.into();
        Self { points: response.len(), operation: Operation::Mul, response }
    }

    /// Correlates frames of `points` cyclically, with each set of `taps` in turn: element n becomes
    /// Σ frame\[n + t\]·conj(taps\[t\]).
    pub fn correlating(context: &Context, taps: &[&[Complex32]], points: usize) -> Self {
        let mut frames = vec![Complex32::ZERO; taps.len() * points];
        for (frame, taps) in frames.chunks_mut(points).zip(taps) {
            frame[..taps.len()].copy_from_slice(taps);
        }
        let response = context.submit(Fft::frames(Direction::Forward, points, frames)).into();
        Self { points, operation: Operation::MulConj, response }
    }

    /// Starts filtering bands of frames, each as a chain that the application need not attend to.
    pub fn apply(&self, context: &Context, bands: Vec<Array<Complex32>>) -> Vec<Array<Complex32>> {
        let chain = |frames| {
            let spectra = context.submit(Fft::frames(Direction::Forward, self.points, frames));
            let products = context.submit(Zip::of(self.operation, spectra, &self.response));
            context.submit(Fft::frames(Direction::Inverse, self.points, products)).into()
        };
        bands.into_iter().map(chain).collect()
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
    /// The elements in a line.
    pub length: usize,
}

impl Banded {
    /// Starts having `make` turn the whole of `inputs` into each band's lines, which begin as zeros.
    pub fn start<E: Element>(
        self,
        context: &Context,
        inputs: Vec<Array<E>>,
        make: impl Fn(&[&[E]], Range<usize>, &mut [Complex32]) + Clone + Send + 'static,
    ) -> Vec<Array<Complex32>> {
        let Self { name, flops, lines, bands, length } = self;
        let stage = |band: usize| {
            let (make, own) = (make.clone(), band * lines / bands..(band + 1) * lines / bands);
            let (flops, length) = (flops * own.len() / lines, own.len() * length);
            Stage::making(name, flops, &inputs, length, move |inputs, band| make(inputs, own, band))
        };
        context.submit_all((0..bands).map(stage)).into_iter().map(Array::from).collect()
    }
}

/// The frames of `points` in a matrix that is kept in bands.
pub fn frames<'a>(bands: &[&'a [Complex32]], points: usize) -> Vec<&'a [Complex32]> {
    bands.iter().flat_map(|band| band.chunks_exact(points)).collect()
}

/// Fills `turned` with the given `columns` of a matrix of rows of `width`, one after another.
pub fn transpose(
    bands: &[&[Complex32]],
    width: usize,
    columns: Range<usize>,
    turned: &mut [Complex32],
) {
    // Rows a power of two apart share a set of the cache, which has room for only a few.
    const AT_ONCE: usize = 8;
    let rows = frames(bands, width);
    for (top, few) in (0..).step_by(AT_ONCE).zip(rows.chunks(AT_ONCE)) {
        for (column, line) in columns.clone().zip(turned.chunks_exact_mut(rows.len())) {
            line[top..].iter_mut().zip(few).for_each(|(element, row)| *element = row[column]);
        }
    }
}

/// Starts taking the absolute values of each band.
pub fn magnitudes(context: &Context, bands: Vec<Array<Complex32>>) -> Vec<Array<f32>> {
    // Several times faster than `hypot`. Doubles keep the squares in range.
    let magnitude =
        |it: &Complex32| (f64::from(it.re).powi(2) + f64::from(it.im).powi(2)).sqrt() as f32;
    let stage = |band: Array<Complex32>| {
        let length = band.len();
        Stage::making("magnitude", length * MAGNITUDE_FLOPS, [band], length, move |band, sizes| {
            sizes.iter_mut().zip(band[0]).for_each(|(size, sample)| *size = magnitude(sample));
        })
    };
    context.submit_all(bands.into_iter().map(stage)).into_iter().map(Array::from).collect()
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
