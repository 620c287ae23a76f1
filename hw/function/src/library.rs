//! The operations that hardware builds from integer arithmetic, written as kernel functions.
//!
//! The tracer inlines these where a user's function calls the standard library's, so each must
//! give the same bits. Constant arguments and narrow values fold most of each away.

#![cfg_attr(not(test), expect(dead_code, reason = "most run only in hardware"))]

use crate::prelude::*;

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0xff << 23;
const FRACTION: u32 = (1 << 23) - 1;
const BIAS: u32 = 127;

#[kernel]
fn magnitude(x: f32) -> u32 {
    x.to_bits() & !SIGN
}

#[kernel]
fn exponent(x: f32) -> u32 {
    magnitude(x) >> 23
}

#[kernel]
pub fn is_sign_negative(x: f32) -> bool {
    x.to_bits() >> 31 == 1
}

#[kernel]
pub fn is_finite(x: f32) -> bool {
    exponent(x) != 0xff
}

#[kernel]
pub fn is_infinite(x: f32) -> bool {
    magnitude(x) == INFINITY
}

#[kernel]
pub fn is_nan(x: f32) -> bool {
    !is_finite(x) & (x.to_bits() & FRACTION != 0)
}

#[kernel]
pub fn negate(x: f32) -> f32 {
    f32::from_bits(x.to_bits() ^ SIGN)
}

#[kernel]
pub fn absolute(x: f32) -> f32 {
    f32::from_bits(magnitude(x))
}

#[kernel]
pub fn copysign(x: f32, sign: f32) -> f32 {
    f32::from_bits(magnitude(x) | sign.to_bits() & SIGN)
}

/// An integer that sorts as the number does, with −0 just below +0.
#[kernel]
fn order(x: f32) -> i32 {
    let bits = x.to_bits() as i32;
    bits ^ (bits >> 31 & i32::MAX)
}

/// An integer that sorts as NumPy's `argmax` does: the zeros are equal, and NaN is above all.
#[kernel]
pub fn rank(x: f32) -> i32 {
    if is_nan(x) {
        i32::MAX
    } else if magnitude(x) == 0 {
        0
    } else {
        order(x)
    }
}

#[kernel]
pub fn equal(a: f32, b: f32) -> bool {
    (a.to_bits() == b.to_bits()) & !is_nan(a) | (magnitude(a) | magnitude(b) == 0)
}

#[kernel]
pub fn less(a: f32, b: f32) -> bool {
    (order(a) < order(b)) & !(is_nan(a) | is_nan(b) | (magnitude(a) | magnitude(b) == 0))
}

#[kernel]
pub fn at_most(a: f32, b: f32) -> bool {
    !less(b, a) & !(is_nan(a) | is_nan(b))
}

#[kernel]
pub fn minimum(a: f32, b: f32) -> f32 {
    if is_nan(a) | !is_nan(b) & (order(b) < order(a)) { b } else { a }
}

#[kernel]
pub fn maximum(a: f32, b: f32) -> f32 {
    if is_nan(a) | !is_nan(b) & (order(a) < order(b)) { b } else { a }
}

#[kernel]
pub fn clamp(x: f32, low: f32, high: f32) -> f32 {
    if less(x, low) {
        low
    } else if less(high, x) {
        high
    } else {
        x
    }
}

/// Cuts off the fraction of `x`, after adding to its magnitude nothing, a half, or nearly one.
#[kernel]
fn integral(x: f32, to_nearest: bool, away_from_zero: bool) -> f32 {
    if exponent(x) >= BIAS + 23 {
        return x;
    }
    if exponent(x) < BIAS {
        let is_one = to_nearest & (exponent(x) == BIAS - 1) | away_from_zero & (magnitude(x) != 0);
        return copysign(if is_one { 1.0 } else { 0.0 }, x);
    }
    let fraction = FRACTION >> (exponent(x) - BIAS);
    let half = (1 << 22) >> (exponent(x) - BIAS);
    let bias = if to_nearest { half } else { 0 } | if away_from_zero { fraction } else { 0 };
    f32::from_bits((x.to_bits() + bias) & !fraction)
}

#[kernel]
pub fn trunc(x: f32) -> f32 {
    integral(x, false, false)
}

#[kernel]
pub fn round(x: f32) -> f32 {
    integral(x, true, false)
}

#[kernel]
pub fn floor(x: f32) -> f32 {
    integral(x, false, is_sign_negative(x))
}

#[kernel]
pub fn ceil(x: f32) -> f32 {
    integral(x, false, !is_sign_negative(x))
}

/// Shifts a word left until its top bit is set, and counts the places. Unless the word is zero, one
/// of its top `bits` must be set.
#[kernel]
fn normalise(mut word: u64, bits: u32) -> (u64, u32) {
    let mut zeros = 0;
    for places in [32, 16, 8, 4, 2, 1] {
        if places < bits && word >> (64 - places) == 0 {
            word <<= places;
            zeros |= places;
        }
    }
    (word, zeros)
}

/// The significand of a finite number with bit 23 set, and the unbiased exponent of that bit.
#[kernel]
pub fn decompose(x: f32) -> (u32, i32) {
    let is_normal = exponent(x) != 0;
    let significand = (is_normal as u32) << 23 | x.to_bits() & FRACTION;
    let (word, zeros) = normalise((significand as u64) << 40, 24);
    let field = exponent(x) | !is_normal as u32;
    ((word >> 40) as u32, field as i32 - BIAS as i32 - zeros as i32)
}

/// The float nearest to ±`value` · 2^`scale`, which must be zero or normal.
#[kernel]
pub fn compose(negative: bool, value: u64, scale: i32) -> f32 {
    let (word, zeros) = normalise(value, 64);
    let field = (BIAS as i32 + 63 + scale - zeros as i32) as u32 & 0xff;
    let (fraction, half) = ((word >> 40) as u32 & FRACTION, word >> 39 & 1 == 1);
    let up = half & (word & (1 << 40 | ((1 << 39) - 1)) != 0);
    let magnitude = if word >> 63 == 0 { 0 } else { (field << 23 | fraction) + up as u32 };
    f32::from_bits((negative as u32) << 31 | magnitude)
}

/// `x as` an integer of that many `bits`, in the low bits of the result.
#[kernel]
pub fn to_integer(x: f32, bits: u32, signed: bool) -> u64 {
    let (negative, digits) = (is_sign_negative(x), bits - signed as u32);
    let largest = u64::MAX >> (64 - digits);
    if is_nan(x) | (exponent(x) < BIAS) | negative & !signed {
        return 0;
    }
    if exponent(x) >= BIAS + digits {
        return if negative { !largest } else { largest };
    }
    let significand = (1 << 23 | x.to_bits() & FRACTION) as u64;
    let value = significand << 40 >> (64 - digits) >> (BIAS - 1 + digits - exponent(x));
    if negative & signed { value.wrapping_neg() } else { value }
}

/// The root of a word of that many `bits`, a bit at a time by trial subtraction.
#[kernel]
pub fn isqrt(x: u64, bits: u32) -> u64 {
    let (mut root, mut remainder) = (0_i64, 0_i64);
    for (found, bit) in (0..(bits + 1) / 2).rev().enumerate() {
        let minuend = remainder << 2 | (x >> (2 * bit) & 3) as i64;
        let difference = minuend - (root << 2 | 1);
        let fits = difference >= 0;
        root = root << 1 | fits as i64;
        // The remainder is at most twice the root, so the mask changes only the known width.
        remainder = if fits { difference } else { minuend } & ((4 << found) - 1);
    }
    root as u64
}

#[kernel]
pub fn sqrt(x: f32) -> f32 {
    if (magnitude(x) == 0) | (x.to_bits() == INFINITY) {
        return x;
    }
    if is_nan(x) | is_sign_negative(x) {
        return f32::NAN;
    }
    let (significand, exponent) = decompose(x);
    // The root has one bit to spare. It is never exactly half way, so that bit rounds it.
    let root = isqrt((significand as u64) << 25 << (exponent & 1), 50) as u32;
    let below = ((exponent >> 1) + BIAS as i32 - 1) as u32;
    f32::from_bits((below << 23) + ((root + 1) >> 1))
}

/// The leading zeros of a word of that many `bits`.
#[kernel]
pub fn leading_zeros(word: u64, bits: u32) -> u32 {
    if word == 0 { bits } else { normalise(word << (64 - bits), bits).1 }
}

#[kernel]
pub fn count_ones(word: u64) -> u32 {
    let mut count = 0;
    for bit in 0..64 {
        count += (word >> bit & 1) as u32;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every exponent of both signs, each with fractions at the edges and in between.
    fn floats() -> impl Iterator<Item = f32> + Clone {
        let fractions = [0, 1, 2, 0x12_3456, 0x3f_ffff, 0x40_0000, 0x40_0001, 0x60_0000, FRACTION];
        (0..512).flat_map(move |head| fractions.map(|low| f32::from_bits(head << 23 | low)))
    }

    fn same(a: f32, b: f32) -> bool {
        a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
    }

    #[test]
    fn functions_of_one_float_are_the_standard_librarys() {
        let everywhere = (0..=u32::MAX).step_by(9973).map(f32::from_bits);
        for x in floats().chain(everywhere) {
            assert!(same(sqrt(x), x.sqrt()), "the root of {x:e}");
            assert!(same(floor(x), x.floor()) && same(ceil(x), x.ceil()), "{x:e}");
            assert!(same(round(x), x.round()) && same(trunc(x), x.trunc()), "{x:e}");
            assert!(same(negate(x), -x) && same(absolute(x), x.abs()), "{x:e}");
            assert!(same(clamp(x, -0.0, 2.5), x.clamp(-0.0, 2.5)), "{x:e}");
            assert_eq!([is_infinite(x), is_finite(x)], [x.is_infinite(), x.is_finite()]);
            assert_eq!(to_integer(x, 8, true) as i8, x as i8);
            assert_eq!(to_integer(x, 16, false) as u16, x as u16);
            assert_eq!(to_integer(x, 32, true) as i32, x as i32);
            assert_eq!(to_integer(x, 64, true) as i64, x as i64);
            assert_eq!(to_integer(x, 64, false), x as u64);
        }
    }

    #[test]
    fn comparisons_are_the_standard_librarys() {
        let some = || floats().step_by(7).chain([0.0, -0.0, f32::INFINITY, f32::NAN]);
        for (a, b) in some().flat_map(|a| some().map(move |b| (a, b))) {
            assert_eq!([less(a, b), at_most(a, b), equal(a, b)], [a < b, a <= b, a == b]);
        }
        assert!(same(minimum(0.0, -0.0), -0.0) && same(maximum(-0.0, 0.0), 0.0));
        assert!(minimum(f32::NAN, 1.0) == 1.0 && maximum(1.0, f32::NAN) == 1.0);
    }

    #[test]
    fn functions_of_an_integer_are_the_standard_librarys() {
        let seeds =
            [1, u64::MAX, 0x8000_0080_0000_0000, 0x8000_0180_0000_0001, 0x9e37_79b9_7f4a_7c15];
        for word in (0..=64).flat_map(|places| seeds.map(|seed| seed.unbounded_shr(places))) {
            assert!(same(compose(false, word, 0), word as f32), "{word}");
            assert_eq!(isqrt(word, 64), word.isqrt());
            assert_eq!(leading_zeros(word, 64), word.leading_zeros());
            assert_eq!(leading_zeros(word & 0xffff, 16), (word as u16).leading_zeros());
            assert_eq!(count_ones(word), word.count_ones());
        }
    }
}
