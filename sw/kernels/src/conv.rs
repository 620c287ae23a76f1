//! 2-D convolution of RGBA8 frames, to the bit as the accelerator does it.

use std::ops::{Add, Mul, Shr};

use ferrogate_spec::kernels::conv::{FRACTION_BITS, Mask, Pixel, Size};

const CHANNELS: usize = size_of::<Pixel>();
const ALPHA: Pixel = 0xFF00_0000;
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
    assert!(
        source.len() == destination.len() && source.len().is_multiple_of(size.pixels()),
        "a convolution needs whole frames in slices of one length"
    );
    // Without their common power of two, most masks have sums of 16 bits, which is twice as fast.
    let spare_bits = mask.taps().map(|tap| tap.2.trailing_zeros()).fold(FRACTION_BITS, u32::min);
    let gain: i32 = mask.taps().map(|tap| i32::from(tap.2).abs() >> spare_bits).sum();
    let filter = if gain < 128 { filter_frame::<i16> } else { filter_frame::<i32> };
    let frames = source.chunks(size.pixels().max(1));
    for (source, destination) in frames.zip(destination.chunks_mut(size.pixels().max(1))) {
        filter(mask, spare_bits, size.width, source, destination);
    }
}

/// An integer that holds every sum of some mask.
trait Sum:
    Copy + Ord + From<i16> + Add<Output = Self> + Mul<Output = Self> + Shr<u32, Output = Self>
{
    fn low_byte(self) -> u8;
}

impl Sum for i16 {
    fn low_byte(self) -> u8 {
        self as u8
    }
}

impl Sum for i32 {
    fn low_byte(self) -> u8 {
        self as u8
    }
}

/// The rows under the mask, each between margins of zeros, in a ring.
struct Rows {
    bytes: Vec<u8>,
    pitch: usize,
    side: usize,
}

impl Rows {
    fn new(side: usize, width: usize) -> Self {
        let pitch = CHANNELS * (width + side - 1);
        Self { bytes: vec![0; side * pitch], pitch, side }
    }

    /// Where a mask's tap finds the first pixel of the frame's row `y`.
    fn offset(&self, y: usize, row: usize, column: usize) -> usize {
        (y + row) % self.side * self.pitch + CHANNELS * column
    }

    /// Takes the frame's row `y`, or zeros below the frame.
    fn load(&mut self, y: usize, source: &[Pixel], width: usize) {
        let start = self.offset(y, self.side / 2, self.side / 2);
        let place = &mut self.bytes[start..][..CHANNELS * width];
        match source.chunks(width).nth(y) {
            Some(row) => place.copy_from_slice(bytemuck::cast_slice(row)),
            None => place.fill(0),
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx2", "x86_64+sse4.1"))]
fn filter_frame<S: Sum>(
    mask: &Mask,
    spare_bits: u32,
    width: usize,
    source: &[Pixel],
    destination: &mut [Pixel],
) {
    let fraction_bits = FRACTION_BITS - spare_bits;
    let half = S::from((1 << fraction_bits) / 2);
    let mut taps = Vec::from_iter(mask.taps());
    taps.resize(taps.len().next_multiple_of(GROUP), (0, 0, 0));
    let mut rows = Rows::new(mask.side(), width);
    let mut colours = vec![0; CHANNELS * width];
    (0..mask.reach()).for_each(|y| rows.load(y, source, width));

    for (y, (before, after)) in source.chunks(width).zip(destination.chunks_mut(width)).enumerate()
    {
        rows.load(y + mask.reach(), source, width);
        // Alpha is summed too and then dropped, so that all lanes of a vector do the same.
        for (stretch, colours) in colours.chunks_mut(STRETCH).enumerate() {
            let mut sums = [half; STRETCH];
            let bytes = |(row, column, _)| {
                &rows.bytes[rows.offset(y, row, column) + stretch * STRETCH..][..colours.len()]
            };
            for group in taps.as_chunks::<GROUP>().0 {
                let [a, b, c] = group.map(bytes);
                let [u, v, w] = group.map(|(.., weight)| S::from(weight >> spare_bits));
                for (sum, ((&a, &b), &c)) in sums.iter_mut().zip(a.iter().zip(b).zip(c)) {
                    let wide = |byte: u8| S::from(byte.into());
                    *sum = *sum + u * wide(a) + v * wide(b) + w * wide(c);
                }
            }
            for (colour, &sum) in colours.iter_mut().zip(&sums) {
                *colour = (sum >> fraction_bits).max(0.into()).min(255.into()).low_byte();
            }
        }
        for ((after, before), &colours) in after.iter_mut().zip(before).zip(colours.as_chunks().0) {
            *after = before & ALPHA | Pixel::from_le_bytes(colours) & !ALPHA;
        }
    }
}
