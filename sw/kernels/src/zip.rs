//! Element-wise arithmetic on complex f32, to the bit as the accelerator does it.
//!
//! Every operation is rounded to nearest even, and none is fused with the next.

use ferrogate_spec::kernels::zip::Operation;
use num_complex::Complex32;

/// Elements that share one choice between the two ways to divide.
const DIVISION_BLOCK: usize = 128;

/// The definition of each operation, for a = p + qi and b = r + si.
#[inline]
pub fn apply(operation: Operation, a: Complex32, b: Complex32) -> Complex32 {
    let (p, q, r, s) = (a.re, a.im, b.re, b.im);
    match operation {
        Operation::Add => Complex32::new(p + r, q + s),
        Operation::Sub => Complex32::new(p - r, q - s),
        Operation::Mul => Complex32::new(p * r - q * s, p * s + q * r),
        Operation::MulConj => Complex32::new(p * r + q * s, q * r - p * s),
        Operation::Div => divide_scaled(a, b),
    }
}

/// [`apply`] on every pair of elements, in loops that the compiler vectorises.
///
/// # Panics
///
/// If the three slices differ in length.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512dq+avx512vl+avx512bw", "x86_64+avx2"))]
pub fn apply_all(operation: Operation, a: &[Complex32], b: &[Complex32], out: &mut [Complex32]) {
    assert!(a.len() == out.len() && b.len() == out.len(), "ZIP needs slices of one length");
    match operation {
        Operation::Add => map(a, b, out, |a, b| apply(Operation::Add, a, b)),
        Operation::Sub => map(a, b, out, |a, b| apply(Operation::Sub, a, b)),
        Operation::Mul => map(a, b, out, |a, b| apply(Operation::Mul, a, b)),
        Operation::MulConj => map(a, b, out, |a, b| apply(Operation::MulConj, a, b)),
        Operation::Div => divide_all(a, b, out),
    }
}

/// This and the next three are inlined, so that they are vectorised for each of the caller's targets.
#[inline(always)]
fn map(
    a: &[Complex32],
    b: &[Complex32],
    out: &mut [Complex32],
    function: impl Fn(Complex32, Complex32) -> Complex32,
) {
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *out = function(a, b);
    }
}

#[inline(always)]
fn divide_all(a: &[Complex32], b: &[Complex32], out: &mut [Complex32]) {
    let operands = a.chunks(DIVISION_BLOCK).zip(b.chunks(DIVISION_BLOCK));
    for ((a, b), out) in operands.zip(out.chunks_mut(DIVISION_BLOCK)) {
        if all_ordinary(a) && all_ordinary(b) {
            map(a, b, out, divide_unscaled);
        } else {
            map(a, b, out, divide_scaled);
        }
    }
}

/// Whether each part is zero or from 2⁻⁶³ up to 2⁶³ in size, so that no product underflows and no
/// sum of two overflows. Scaling then changes nothing.
#[inline(always)]
fn all_ordinary(numbers: &[Complex32]) -> bool {
    const HIGH: f32 = (1_u64 << 63) as f32;
    // No short cuts, since branches would stop vectorisation.
    let ordinary = |part: f32| (part == 0.0) | ((part.abs() >= 1.0 / HIGH) & (part.abs() < HIGH));
    bytemuck::cast_slice(numbers).iter().fold(true, |all, &part| all & ordinary(part))
}

#[inline(always)]
fn divide_unscaled(a: Complex32, b: Complex32) -> Complex32 {
    apply(Operation::MulConj, a, b) / b.norm_sqr()
}

/// a · conj(b) / |b|², with each part's power of two set aside until the last rounding: products
/// and sums keep the 24 bits of an f32, but neither overflow nor underflow.
///
/// An f64 has the range for this, and so many more bits that rounding twice is harmless.
#[inline]
fn divide_scaled(a: Complex32, b: Complex32) -> Complex32 {
    let [p, q, r, s] = [a.re, a.im, b.re, b.im].map(f64::from);
    let sum = |x: f64, y: f64| round_to_24_bits(round_to_24_bits(x) + round_to_24_bits(y));
    let norm = sum(r * r, s * s);
    Complex32::new((sum(p * r, q * s) / norm) as f32, (sum(q * r, -p * s) / norm) as f32)
}

/// Rounds to nearest even. Infinities pass unchanged, as do the NaNs that f32 operands lead to.
#[inline]
fn round_to_24_bits(value: f64) -> f64 {
    const DROPPED: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
    const ULP: u64 = 1 << DROPPED;
    let bits = value.to_bits();
    let odd = (bits >> DROPPED) & 1;
    f64::from_bits(bits.wrapping_add(ULP / 2 - 1 + odd) & !(ULP - 1))
}
