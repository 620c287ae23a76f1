//! The road's blurred gradients.
//!
//! CEDR's two blurs and two Sobel filters are linear and separable, so one pass down the columns and
//! one along the rows do the work of all four. Pixels and taps are whole numbers, small enough for
//! rounding to remove the FFT's error: the gradients are the same, bit for bit, on every unit.

use std::ops::Range;

use ferrogate_runtime::{Array, Complex32, Context};

use crate::signal::{self, Banded, Filter};

/// The size to which the road is scaled.
pub const WIDTH: usize = 960;
pub const HEIGHT: usize = 216;
/// Its grey levels go four to a word.
pub const ROAD_WORDS: usize = WIDTH * HEIGHT / 4;
/// The frames that hold a row and a column, with room for the filters' margins.
const ROW_POINTS: usize = 1024;
const COLUMN_POINTS: usize = 256;
const BANDS: usize = 4;
/// The frames of both passes, twice over.
pub const BYTES: usize = 2 * (WIDTH * COLUMN_POINTS + HEIGHT * ROW_POINTS) * size_of::<Complex32>();

/// A Gaussian and its derivative.
const BLUR: [f32; 9] = [1.0, 3.0, 7.0, 13.0, 16.0, 13.0, 7.0, 3.0, 1.0];
const SLOPE: [f32; 9] = [-4.0, -9.0, -14.0, -13.0, 0.0, 13.0, 14.0, 9.0, 4.0];
const MARGIN: usize = BLUR.len() / 2;
/// The bits that are dropped between the passes.
const DROPPED_BITS: u32 = 5;
/// The gradient at a step of one grey level: the sums of `BLUR` and of half of `SLOPE`.
pub const STEP_RESPONSE: i32 = (64 * 40) >> DROPPED_BITS;

/// Each frame holds two rows, one in its real parts and the next in its imaginary ones.
pub struct Gradients<'a> {
    rightward: Vec<&'a [Complex32]>,
    downward: Vec<&'a [Complex32]>,
}

impl<'a> Gradients<'a> {
    /// Takes the contents of what [`start`] gave.
    pub fn of(bands: &[&'a [Complex32]]) -> Self {
        let pairs = signal::frames(bands, 2 * ROW_POINTS).into_iter();
        let (rightward, downward) = pairs.map(|pair| pair.split_at(ROW_POINTS)).unzip();
        Self { rightward, downward }
    }

    /// How fast the brightness rises to the right, along a whole row.
    pub fn rightward(&self, y: usize) -> Vec<i32> {
        self.rightward[y / 2][..WIDTH].iter().map(|pair| of_row(*pair, y)).collect()
    }

    /// How fast it rises downwards.
    pub fn downward(&self, x: usize, y: usize) -> i32 {
        of_row(self.downward[y / 2][x], y)
    }
}

/// Starts filtering a road of [`WIDTH`] by [`HEIGHT`].
pub fn start(context: &Context, road: Array<u32>) -> Vec<Array<Complex32>> {
    // Correlation conjugates the taps, so this blurs into the real parts and differentiates into the
    // imaginary ones.
    let both: Vec<_> = BLUR.iter().zip(SLOPE).map(|(&re, im)| Complex32::new(re, -im)).collect();
    let down = Filter::correlating(context, &[&both], COLUMN_POINTS);
    let [slope, blur] = [SLOPE, BLUR].map(|taps| taps.map(Complex32::from));
    let along = Filter::correlating(context, &[&slope, &blur], ROW_POINTS);

    let flops = WIDTH * HEIGHT * signal::TRANSPOSE_FLOPS;
    let columns =
        Banded { name: "columns", flops, lines: WIDTH, bands: BANDS, length: COLUMN_POINTS };
    let columns = columns.start(context, vec![road], |road, columns, frames| {
        column_frames(bytemuck::cast_slice(road[0]), columns, frames);
    });
    let flops = WIDTH * HEIGHT * (signal::TRANSPOSE_FLOPS + 4);
    let rows =
        Banded { name: "rows", flops, lines: HEIGHT / 2, bands: 2 * BANDS, length: 2 * ROW_POINTS };
    along.apply(context, rows.start(context, down.apply(context, columns), row_frames))
}

/// A frame for each of `columns`, about the middle grey so that the values are small.
fn column_frames(road: &[u8], columns: Range<usize>, frames: &mut [Complex32]) {
    for (x, frame) in columns.zip(frames.chunks_mut(COLUMN_POINTS)) {
        for (sample, row) in frame[MARGIN..].iter_mut().zip(road.chunks_exact(WIDTH)) {
            sample.re = f32::from(row[x]) - 128.0;
        }
        repeat_ends(frame, HEIGHT);
    }
}

/// Two frames for each of the `pairs` of rows: of the columns' real parts, and of their imaginary ones.
fn row_frames(columns: &[&[Complex32]], pairs: Range<usize>, frames: &mut [Complex32]) {
    // This many pairs fill a cache line in each column.
    const AT_ONCE: usize = 4;
    let pair = |upper, lower| {
        let [re, im] = [upper, lower].map(|value| (nearest(value) >> DROPPED_BITS) as f32);
        Complex32::new(re, im)
    };
    let columns = signal::frames(columns, COLUMN_POINTS);
    for first in (0..pairs.len()).step_by(AT_ONCE) {
        for (x, column) in columns.iter().enumerate() {
            let few = column.as_chunks().0[pairs.start + first..pairs.end].iter().take(AT_ONCE);
            for (frame, [upper, lower]) in (first..).zip(few) {
                let blurred = 2 * frame * ROW_POINTS + MARGIN + x;
                frames[blurred] = pair(upper.re, lower.re);
                frames[blurred + ROW_POINTS] = pair(upper.im, lower.im);
            }
        }
    }
    for frame in frames.chunks_mut(ROW_POINTS) {
        repeat_ends(frame, WIDTH);
    }
}

/// Fills the margins around `length` samples, so that the picture's border is no edge.
fn repeat_ends(frame: &mut [Complex32], length: usize) {
    let (first, last) = (frame[MARGIN], frame[MARGIN + length - 1]);
    frame[..MARGIN].fill(first);
    frame[MARGIN + length..][..MARGIN].fill(last);
}

fn of_row(pair: Complex32, y: usize) -> i32 {
    nearest(if y.is_multiple_of(2) { pair.re } else { pair.im })
}

/// Rounds a value under 2²² without the library call that `round` costs on many CPUs: adding 1.5·2²³
/// leaves the whole number in the last bits.
fn nearest(value: f32) -> i32 {
    const SHIFT: f32 = (3 << 22) as f32;
    (value + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i32
}

#[cfg(test)]
mod tests {
    use ferrogate_runtime::{Launch, Platform, Runtime};
    use image::GrayImage;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::SceneRng;

    #[test]
    fn gradients_equal_those_of_integer_arithmetic() {
        let mut rng = SceneRng::seed_from_u64(0);
        let extreme = |_, _| [if rng.random() { 255 } else { 0 }].into();
        let road = GrayImage::from_fn(WIDTH as u32, HEIGHT as u32, extreme);
        let launch = Launch::new("gradients", |context| {
            let bands = start(context, bytemuck::pod_collect_to_vec(&road).into());
            bands.iter().map(|band| context.read(band).unwrap().to_vec()).collect::<Vec<_>>()
        });
        let mut report = Runtime::new(Platform::Cpu).run(vec![launch]).unwrap();
        let bands = report.results.remove(0).unwrap();
        let gradients = Gradients::of(&bands.iter().map(Vec::as_slice).collect::<Vec<_>>());

        let filter = |taps: [f32; 9], centre: usize, length: usize, at: &dyn Fn(usize) -> i32| {
            let place = |tap: usize| (centre + tap).saturating_sub(MARGIN).min(length - 1);
            (0..taps.len()).map(|tap| taps[tap] as i32 * at(place(tap))).sum::<i32>()
        };
        for y in [0, 1, 53, 54, 107, HEIGHT - 2, HEIGHT - 1] {
            let down = |taps, x: usize| {
                let pixel = |y: usize| i32::from(road[(x as u32, y as u32)][0]) - 128;
                filter(taps, y, HEIGHT, &pixel) >> DROPPED_BITS
            };
            for (x, rightward) in gradients.rightward(y).into_iter().enumerate() {
                assert_eq!(rightward, filter(SLOPE, x, WIDTH, &|x| down(BLUR, x)));
                assert_eq!(gradients.downward(x, y), filter(BLUR, x, WIDTH, &|x| down(SLOPE, x)));
            }
        }
    }
}
