//! The calls that no kernel of ours does.

use bytemuck::{Pod, Zeroable};
use ferrogate_runtime::Complex32;
use ferrogate_runtime::tasks::Operation;

/// `dash_cmplx_int_type`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ComplexInt {
    pub im: i16,
    pub re: i16,
}

impl ComplexInt {
    pub fn wrapping(re: i64, im: i64) -> Self {
        Self { re: re as i16, im: im as i16 }
    }

    pub fn conj(self) -> Self {
        Self { im: self.im.wrapping_neg(), ..self }
    }

    /// A quotient is truncated, and is zero if `other` is.
    #[inline]
    pub fn combine(self, operation: Operation, other: Self) -> Self {
        let [p, q, r, s] = [self.re, self.im, other.re, other.im].map(i64::from);
        let over_norm = |part: i64| part.checked_div(r * r + s * s).unwrap_or(0);
        let (re, im) = match operation {
            Operation::Add => (p + r, q + s),
            Operation::Sub => (p - r, q - s),
            Operation::Mul => (p * r - q * s, p * s + q * r),
            Operation::MulConj => (p * r + q * s, q * r - p * s),
            Operation::Div => (over_norm(p * r + q * s), over_norm(q * r - p * s)),
        };
        Self::wrapping(re, im)
    }
}

/// The real matrix by which a row of complex parts, as they lie in memory, is multiplied by `b`.
pub fn expand(b: &[ComplexInt], columns: usize) -> Vec<i32> {
    let rows = b.chunks(columns).flat_map(|row| {
        let parts = || row.iter().map(|element| (i32::from(element.re), i32::from(element.im)));
        parts().flat_map(|(re, im)| [re, -im]).chain(parts().flat_map(|(re, im)| [im, re]))
    });
    rows.collect()
}

pub fn transpose<T: Copy>(input: &[T], columns: usize, output: &mut [T], change: impl Fn(T) -> T) {
    /// Rows whose cache lines stay at hand while their columns are read.
    const BAND: usize = 16;
    let rows = input.len() / columns.max(1);
    for top in (0..rows).step_by(BAND) {
        for column in 0..columns {
            for row in top..rows.min(top + BAND) {
                output[column * rows + row] = change(input[row * columns + column]);
            }
        }
    }
}

pub fn bpsk(symbol: Complex32) -> f32 {
    if symbol.re > 0.0 { 1.0 } else { -1.0 }
}

pub fn qam16(symbol: Complex32) -> i32 {
    /// Half way between the levels 1/√10 and 3/√10.
    const BORDER: f32 = 0.632_455_5;
    let level = |part: f32| {
        [-BORDER, 0.0, BORDER].map(|border| i32::from(part > border)).iter().sum::<i32>()
    };
    4 * level(symbol.re) + level(symbol.im)
}

/// Adds to `sums` the correlation of `input`, which is as long, with a centred `mask`.
pub fn correlate<T: Copy + Into<f32>>(input: &[T], mask: &[f32], sums: &mut [f32]) {
    let centre = mask.len() / 2;
    for (tap, weight) in mask.iter().enumerate() {
        let sums = sums.iter_mut().skip(centre.saturating_sub(tap));
        for (sum, &sample) in sums.zip(input.iter().skip(tap.saturating_sub(centre))) {
            *sum += sample.into() * weight;
        }
    }
}

/// The same in two dimensions, with a square mask of that `side`. Sums are truncated and clamped.
pub fn correlate_image(image: &[i16], width: usize, mask: &[f32], side: usize, output: &mut [i16]) {
    for (y, output) in output.chunks_mut(width.max(1)).enumerate() {
        let mut sums = vec![0.0; width];
        let rows = image.chunks(width).skip(y.saturating_sub(side / 2));
        for (row, weights) in rows.zip(mask.chunks(side.max(1)).skip((side / 2).saturating_sub(y)))
        {
            correlate(row, weights, &mut sums);
        }
        output.iter_mut().zip(sums).for_each(|(pixel, sum)| *pixel = sum as i16);
    }
}
