//! Elementary functions, written as kernel functions, so that a CPU and hardware give the same bits.
//!
//! Each reduces its argument, and then works in fixed point: a float multiply-add costs several
//! hundred LUTs, and an integer one a DSP slice. The tests hold each to its stated error.

use std::f64::consts::{LN_2, PI};

use ferrogate_function_macros::kernel;

use crate::library::{COMPOSE, DECOMPOSE, compose, decompose};
use crate::prelude::__kernel;

/// Fixed-point numbers here have this many bits after the point.
const POINT: u32 = 30;
const ONE: i64 = 1 << POINT;
/// A table divides its interval into 2^`SEGMENT_BITS` segments.
const SEGMENT_BITS: u32 = 8;
const SEGMENTS: usize = 1 << SEGMENT_BITS;
/// The bits of a position within a segment. With a sign they fill a DSP slice's narrow operand.
const OFFSET_BITS: u32 = 17;
/// The bits of a position in a table's whole interval.
const POSITION_BITS: u32 = SEGMENT_BITS + OFFSET_BITS;

/// A parabola for each segment: its value at the start, its slope and its curvature.
type Table = [[i32; 3]; SEGMENTS];

/// The [`Table`] of a function on the interval from 0 to 1, whose values are below 2.
macro_rules! table {
    (|$x:ident| $value:expr) => {{
        const fn sample(half_segments: usize) -> f64 {
            let $x = half_segments as f64 / (2 * SEGMENTS) as f64;
            $value * ONE as f64
        }
        let (mut table, mut i) = ([[0; 3]; SEGMENTS], 0);
        while i < SEGMENTS {
            let (start, middle, end) = (sample(2 * i), sample(2 * i + 1), sample(2 * i + 2));
            let curvature = 2.0 * (start - 2.0 * middle + end);
            table[i] = [
                start.round() as i32,
                (end - start - curvature).round() as i32,
                curvature.round() as i32,
            ];
            i += 1;
        }
        table
    }};
}

const TWO_TO_THE: Table = table!(|x| series::exp(x * LN_2));
const LOG2_OF_ONE_PLUS: Table = table!(|x| 2.0 * series::arc(x / (2.0 + x), 1.0) / LN_2);
const SINE_OF_QUARTER_TURNS: Table = table!(|x| series::sin(x * PI / 2.0));
// Shifting the argument by a half keeps the series short.
const ARCTANGENT: Table =
    table!(|x| series::arc(0.5, -1.0) + series::arc((x - 0.5) / (1.0 + x / 2.0), -1.0));

/// The segment that holds a position.
#[kernel]
fn segment(position: u32) -> usize {
    (position >> OFFSET_BITS) as usize % SEGMENTS
}

/// A segment's parabola, at a position in that segment.
#[kernel]
fn interpolate([start, slope, curvature]: [i32; 3], position: u32) -> i64 {
    let offset = (position % (1 << OFFSET_BITS)) as i64;
    let mean_slope = slope as i64 + ((curvature as i64 * offset) >> OFFSET_BITS);
    start as i64 + ((mean_slope * offset) >> OFFSET_BITS)
}

/// The float nearest to a fixed-point number.
#[kernel]
fn to_float(fixed: i64) -> f32 {
    compose(fixed < 0, fixed.unsigned_abs(), -(POINT as i32))
}

/// |`x`| · `factor` · 2^`scale`, rounded down and cut to 64 bits. `x` must be below 2^(23 − `scale`).
#[kernel]
fn to_fixed(x: f32, factor: u64, scale: i32) -> u64 {
    let significand = (x.to_bits() & 0x7f_ffff | 0x80_0000) as u64;
    let places = 150 - scale - (x.to_bits() >> 23 & 0xff) as i32;
    (significand * factor) >> places.clamp(0, 63)
}

/// 2^`x`, with a relative error below 1.0e-7. A result below `f32::MIN_POSITIVE` is zero.
#[kernel]
pub fn exp2(x: f32) -> f32 {
    if x.is_nan() | (x >= 128.0) {
        return if x.is_nan() { x } else { f32::INFINITY };
    }
    if x < -126.0 {
        return 0.0;
    }
    let magnitude = (to_fixed(x, 1 << 9, POSITION_BITS as i32 - 9) % (1 << 32)) as i64;
    let fixed = if x.is_sign_negative() { -magnitude } else { magnitude };
    let position = fixed as u32;
    let power = interpolate(TWO_TO_THE[segment(position)], position);
    let (field, fraction) = ((fixed >> POSITION_BITS) + 127, (power - ONE + 64) >> (POINT - 23));
    f32::from_bits(((field << 23) + fraction) as u32)
}

/// The base-2 logarithm, with an error below 1e-8 before the result is rounded to a float. Powers
/// of two are exact. Zero gives −∞, and a negative number NaN.
#[kernel]
pub fn log2(x: f32) -> f32 {
    if x == 0.0 {
        return f32::NEG_INFINITY;
    }
    if !x.is_finite() | x.is_sign_negative() {
        return if x.is_sign_negative() { f32::NAN } else { x };
    }
    let (significand, exponent) = decompose(x);
    let position = significand << (POSITION_BITS - 23);
    to_float(
        ((exponent as i64) << POINT) + interpolate(LOG2_OF_ONE_PLUS[segment(position)], position),
    )
}

/// The sine and cosine of `x` radians, each with an error below 1.5e-7 + 1e-12 · |`x`|. From 2^23
/// on, where floats are whole radians apart, both are NaN.
#[kernel]
pub fn sin_cos(x: f32) -> (f32, f32) {
    /// Quarter turns in a radian, times 2^39.
    const QUARTER_TURNS: u64 = (2.0 / PI * (1_u64 << 39) as f64).round() as u64;
    if x.is_nan() | (x.abs() >= 8_388_608.0) {
        return (f32::NAN, f32::NAN);
    }
    let phase = to_fixed(x, QUARTER_TURNS, POSITION_BITS as i32 - 39) as u32;
    let sine = sine_of_phase(phase);
    (if x.is_sign_negative() { -sine } else { sine }, sine_of_phase(phase + (1 << POSITION_BITS)))
}

/// The sine of a phase in which a quarter turn is 2^`POSITION_BITS`.
#[kernel]
fn sine_of_phase(phase: u32) -> f32 {
    let (is_falling, is_negative) =
        (phase >> POSITION_BITS & 1 == 1, phase >> POSITION_BITS & 2 == 2);
    let position = if is_falling { !phase } else { phase };
    let magnitude = interpolate(SINE_OF_QUARTER_TURNS[segment(position)], position);
    compose(is_negative, magnitude as u32 as u64, -(POINT as i32))
}

/// The angle of the point (`x`, `y`) from −π to π, with an error below 2e-7. Zeros, infinities and
/// NaN give what `f32::atan2` gives, within that error.
#[kernel]
pub fn atan2(y: f32, x: f32) -> f32 {
    const QUARTER_TURN: i64 = (PI / 2.0 * ONE as f64).round() as i64;
    if x.is_nan() | y.is_nan() {
        return f32::NAN;
    }
    let is_steep = x.abs().to_bits() < y.abs().to_bits();
    let (near, far) = if is_steep { (x, y) } else { (y, x) };
    let tangent = if near.is_infinite() {
        1.0
    } else if far == 0.0 {
        0.0
    } else {
        near / far
    };
    let position =
        to_fixed(tangent, 4, POSITION_BITS as i32 - 2).min((1 << POSITION_BITS) - 1) as u32;
    let within_octant = interpolate(ARCTANGENT[segment(position)], position);
    let within_quadrant = if is_steep { QUARTER_TURN - within_octant } else { within_octant };
    let angle =
        if x.is_sign_negative() { 2 * QUARTER_TURN - within_quadrant } else { within_quadrant };
    compose(y.is_sign_negative(), angle as u32 as u64, -(POINT as i32))
}

/// Power series, since the standard library's functions cannot fill a constant table.
mod series {
    const TERMS: i32 = 24;

    pub const fn exp(x: f64) -> f64 {
        let (mut sum, mut n) = (1.0, TERMS);
        while n > 0 {
            (sum, n) = (1.0 + sum * x / n as f64, n - 1);
        }
        sum
    }

    pub const fn sin(x: f64) -> f64 {
        let (mut sum, mut n) = (1.0, TERMS);
        while n > 0 {
            (sum, n) = (1.0 - sum * x * x / (2 * n * (2 * n + 1)) as f64, n - 1);
        }
        x * sum
    }

    /// atanh(`x`) if `sign` is 1, and atan(`x`) if it is −1, for |`x`| up to a half.
    pub const fn arc(x: f64, sign: f64) -> f64 {
        let (mut sum, mut n) = (0.0, TERMS);
        while n >= 0 {
            (sum, n) = (1.0 / (2 * n + 1) as f64 + sign * x * x * sum, n - 1);
        }
        x * sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(step: usize) -> impl Iterator<Item = f32> + Clone {
        let corners = [0.0, 1.0, 127.999_99, 126.0, f32::INFINITY, f32::MIN_POSITIVE, f32::MAX];
        (0..=u32::MAX).step_by(step).map(f32::from_bits).chain(corners).chain(corners.map(|x| -x))
    }

    fn is_near(actual: f32, exact: f64, error: f64) -> bool {
        let actual = f64::from(actual);
        (actual - exact).abs() < error || actual == exact || actual.is_nan() && exact.is_nan()
    }

    #[test]
    fn exp2_has_its_stated_error() {
        for x in floats(1009) {
            let exact = match x {
                ..-126.0 => 0.0,
                128.0.. => f64::INFINITY,
                _ => f64::from(x).exp2(),
            };
            assert!(is_near(exp2(x), exact, 1.0e-7 * exact), "2^{x:e} is not {:e}", exp2(x));
        }
    }

    #[test]
    fn log2_has_its_stated_error() {
        for x in floats(1009) {
            let (actual, exact) = (log2(x), f64::from(x).log2());
            let rounding = f64::from(actual.abs().next_up() - actual.abs()) / 2.0;
            assert!(is_near(actual, exact, 1e-8 + rounding), "log2 {x:e} is not {actual:e}");
        }
        assert!((-149..128).all(|n| log2(2_f64.powi(n) as f32) == n as f32));
    }

    #[test]
    fn sin_cos_has_its_stated_error() {
        for x in floats(1009) {
            let wide = if x.abs() < 8_388_608.0 { f64::from(x) } else { f64::NAN };
            let ((sine, cosine), error) = (sin_cos(x), 1.5e-7 + 1e-12 * wide.abs());
            assert!(
                is_near(sine, wide.sin(), error) && is_near(cosine, wide.cos(), error),
                "{x:e}"
            );
        }
    }

    #[test]
    fn atan2_has_its_stated_error() {
        let everywhere = floats(7_000_003).flat_map(|y| floats(7_000_003).map(move |x| (y, x)));
        let circle = (0..500_000).map(|n| (n as f32 * 1.3e-5).sin_cos());
        for (y, x) in everywhere.chain(circle) {
            assert!(is_near(atan2(y, x), f64::from(y).atan2(x.into()), 2e-7), "{y:e}, {x:e}");
        }
    }
}
