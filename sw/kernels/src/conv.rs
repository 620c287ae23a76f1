//! 2-D convolution of RGBA frames. With 8-bit colours it gives the accelerator's bits.

use std::ops::{Add, BitAnd, BitXor, Mul, Shr};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ferrogate_spec::kernels::conv::{FINE_FRACTION_BITS, FRACTION_BITS, Mask, Pixel, Size};

/// Red, green, blue and alpha.
const CHANNELS: usize = 4;
/// The taps that share one pass over the sums.
const GROUP: usize = 3;
/// The sums that go through all the taps together, and so stay in the nearest cache.
const STRETCH: usize = 1024;

/// Filters each frame of `source` into `destination`.
///
/// ```
/// use ferrogate_spec::kernels::conv::{Mask, Size};
///
/// let (halve, size) = (Mask::new(&[0.5]).unwrap(), Size { width: 1, height: 1 });
/// let mut result = [0];
/// ferrogate_kernels::conv::apply(&halve, size, &[0x8064_0301], &mut result);
/// assert_eq!(result, [0x8032_0201]);
/// ```
///
/// # Panics
///
/// If the slices differ in length, or do not hold whole frames.
pub fn apply(mask: &Mask, size: Size, source: &[Pixel], destination: &mut [Pixel]) {
    filter::<u8>(mask, FRACTION_BITS, size, cast_slice(source), cast_slice_mut(destination));
}

/// The same for frames of 16-bit channels, four to a pixel.
pub fn apply_16(mask: &Mask, size: Size, source: &[u16], destination: &mut [u16]) {
    filter(mask, FINE_FRACTION_BITS, size, source, destination);
}

/// Whether [`apply`] sums in 16 bits with this mask, which is twice as fast.
pub fn has_narrow_sums(mask: &Mask) -> bool {
    Weights::of(mask, FRACTION_BITS).sum_bits::<u8>() <= 16
}

fn filter<C: Integer>(mask: &Mask, bits: u32, size: Size, source: &[C], destination: &mut [C]) {
    let frame = CHANNELS * size.pixels();
    assert!(
        source.len() == destination.len() && source.len().is_multiple_of(frame),
        "a convolution needs whole frames in slices of one length"
    );
    let weights = Weights::of(mask, bits);
    let filter = match weights.sum_bits::<C>() {
        ..=16 => filter_frame::<C, i16>,
        17..=32 => filter_frame::<C, i32>,
        _ => filter_frame::<C, i64>,
    };
    for (source, destination) in
        source.chunks(frame.max(1)).zip(destination.chunks_mut(frame.max(1)))
    {
        filter(mask, &weights, CHANNELS * size.width, source, destination);
    }
}

/// A mask without its weights' common power of two, which leaves most masks narrower sums.
struct Weights {
    /// As [`Mask::taps`] gives them, and then zeros up to a whole [`GROUP`].
    taps: Vec<(usize, usize, i32)>,
    fraction_bits: u32,
}

impl Weights {
    fn of(mask: &Mask, bits: u32) -> Self {
        let spare_bits = mask.weights(bits).map(i32::trailing_zeros).fold(bits, u32::min);
        let taps = mask.taps(bits).map(|(row, column, weight)| (row, column, weight >> spare_bits));
        let mut taps = Vec::from_iter(taps);
        taps.resize(taps.len().next_multiple_of(GROUP), (0, 0, 0));
        Self { taps, fraction_bits: bits - spare_bits }
    }

    /// The width of a signed integer that holds every sum of channels of `C`.
    fn sum_bits<C: Integer>(&self) -> u32 {
        let gain: i64 = self.taps.iter().map(|&(.., weight)| i64::from(weight).abs()).sum();
        (gain.max(1) * C::MAX + (1 << self.fraction_bits) / 2).ilog2() + 2
    }
}

/// A channel, or what holds every sum of some mask.
trait Integer:
    Pod
    + Ord
    + Into<i64>
    + Add<Output = Self>
    + BitAnd<Output = Self>
    + BitXor<Output = Self>
    + Mul<Output = Self>
    + Shr<u32, Output = Self>
{
    const MAX: i64;
    fn wrapping(number: impl Into<i64>) -> Self;
}

macro_rules! integers {
    ($($Integer:ty),+) => {$(
        impl Integer for $Integer {
            const MAX: i64 = Self::MAX as i64;

            #[inline(always)]
            fn wrapping(number: impl Into<i64>) -> Self {
                number.into() as Self
            }
        }
    )+};
}

integers!(u8, u16, i16, i32, i64);

/// The rows under the mask, each between margins of zeros, in a ring.
struct Rows<C> {
    channels: Vec<C>,
    pitch: usize,
    side: usize,
}

impl<C: Integer> Rows<C> {
    /// `length` is the channels in a row of the frame.
    fn new(side: usize, length: usize) -> Self {
        let pitch = length + CHANNELS * (side - 1);
        Self { channels: vec![C::zeroed(); side * pitch], pitch, side }
    }

    /// Where a mask's tap finds the first pixel of the frame's row `y`.
    fn offset(&self, y: usize, row: usize, column: usize) -> usize {
        (y + row) % self.side * self.pitch + CHANNELS * column
    }

    /// Takes the frame's row `y`, or zeros below the frame.
    fn load(&mut self, y: usize, source: &[C], length: usize) {
        let start = self.offset(y, self.side / 2, self.side / 2);
        let place = &mut self.channels[start..][..length];
        match source.chunks(length).nth(y) {
            Some(row) => place.copy_from_slice(row),
            None => place.fill(C::zeroed()),
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx2", "x86_64+sse4.1"))]
fn filter_frame<C: Integer, S: Integer>(
    mask: &Mask,
    &Weights { ref taps, fraction_bits }: &Weights,
    length: usize,
    source: &[C],
    destination: &mut [C],
) {
    let [half, white] = [(1 << fraction_bits) / 2, C::MAX].map(S::wrapping);
    // All ones in each alpha channel.
    let alphas: [C; STRETCH] =
        std::array::from_fn(|at| C::wrapping(-i64::from(at % CHANNELS == 3)));
    let mut rows = Rows::new(mask.side(), length);
    (0..mask.reach()).for_each(|y| rows.load(y, source, length));

    for (y, (before, after)) in
        source.chunks(length).zip(destination.chunks_mut(length)).enumerate()
    {
        rows.load(y + mask.reach(), source, length);
        // Alpha is summed too and then dropped, so that all lanes of a vector do the same.
        for (stretch, (before, after)) in
            before.chunks(STRETCH).zip(after.chunks_mut(STRETCH)).enumerate()
        {
            let mut sums = [half; STRETCH];
            let channels = |(row, column, _)| {
                &rows.channels[rows.offset(y, row, column) + stretch * STRETCH..][..before.len()]
            };
            for group in taps.as_chunks::<GROUP>().0 {
                let [a, b, c] = group.map(channels);
                let [u, v, w] = group.map(|(.., weight)| S::wrapping(weight));
                for (sum, ((&a, &b), &c)) in sums.iter_mut().zip(a.iter().zip(b).zip(c)) {
                    *sum = *sum + u * S::wrapping(a) + v * S::wrapping(b) + w * S::wrapping(c);
                }
            }
            for (after, &sum) in after.iter_mut().zip(&sums) {
                *after = C::wrapping((sum >> fraction_bits).max(S::zeroed()).min(white));
            }
            for (after, (&before, &keep)) in after.iter_mut().zip(before.iter().zip(&alphas)) {
                *after = *after ^ (*after ^ before) & keep;
            }
        }
    }
}
