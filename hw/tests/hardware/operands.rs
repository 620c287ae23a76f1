//! Floats chosen to be hard on arithmetic.

use ferrogate_driver::Complex32;
use rand::prelude::*;

const FRACTION: u32 = (1 << 23) - 1;

/// How many seeded pairs each float unit and each ZIP operation gets.
pub fn count() -> usize {
    std::env::var_os("FERROGATE_FLOAT_PAIRS").map_or(200_000, |text| {
        text.to_string_lossy().parse().expect("FERROGATE_FLOAT_PAIRS should be a whole number")
    })
}

/// Every boundary of the format, with both signs.
pub fn landmarks() -> Vec<f32> {
    let exponents = [0, 1, 2, 24, 25, 103, 126, 127, 128, 253, 254, 255];
    let fractions = [0, 1, 2, 3, 1 << 22, FRACTION - 1, FRACTION];
    let sizes = exponents.into_iter().flat_map(|e| fractions.map(|f| f32::from_bits(e << 23 | f)));
    sizes.flat_map(|size| [size, -size]).collect()
}

/// Two floats that often cancel or tie, or whose product or quotient is about to leave the range.
pub fn pair(rng: &mut impl Rng) -> (f32, f32) {
    let a = any(rng);
    let exponent = (a.to_bits() >> 23 & 255) as i32;
    let edge = if rng.random() { rng.random_range(-25..=2) } else { rng.random_range(253..=256) };
    let partner = match rng.random_range(0..6) {
        0 => return (a, any(rng)),
        1 => return (a, neighbour(rng, a)),
        2 => exponent + rng.random_range(-27..=27),
        3 => exponent + rng.random_range(-2..=2),
        4 => edge + 127 - exponent,
        _ => exponent + 127 - edge,
    };
    (a, with_exponent(rng, partner))
}

/// Two complex numbers with such parts, whose products often cancel too.
pub fn complex_pair(rng: &mut impl Rng) -> (Complex32, Complex32) {
    let (p, r) = pair(rng);
    let (q, s) = match rng.random_range(0..4) {
        0 => (neighbour(rng, p), neighbour(rng, r)),
        1 => (neighbour(rng, r), neighbour(rng, p)),
        2 => (p * rng.random_range(-4.0..4.0), r * rng.random_range(-4.0..4.0)),
        _ => pair(rng),
    };
    (Complex32::new(p, q), Complex32::new(r, s))
}

/// A float of either sign, within a few steps of the size of `value`.
fn neighbour(rng: &mut impl Rng, value: f32) -> f32 {
    let bits = value.to_bits().wrapping_add_signed(rng.random_range(-2..=2));
    f32::from_bits(bits ^ u32::from(rng.random::<bool>()) << 31)
}

fn any(rng: &mut impl Rng) -> f32 {
    let exponent = match rng.random_range(0..8) {
        0 => 0,
        1 => rng.random_range(0..=26),
        2 => rng.random_range(250..=255),
        3 | 4 => rng.random_range(120..=134),
        _ => rng.random_range(0..=255),
    };
    with_exponent(rng, exponent)
}

/// Short significands make ties, and runs of ones make long carries.
fn with_exponent(rng: &mut impl Rng, exponent: i32) -> f32 {
    let (noise, places) = (rng.random::<u32>(), rng.random_range(0..=23));
    let fraction = match rng.random_range(0..8) {
        0 => 0,
        1 => noise << places,
        2 => !(noise << places),
        3 => (noise & FRACTION) >> places,
        4 => !((noise & FRACTION) >> places),
        5 => 1 << places,
        _ => noise,
    };
    let sign = u32::from(rng.random::<bool>());
    f32::from_bits(sign << 31 | (exponent.clamp(0, 255) as u32) << 23 | fraction & FRACTION)
}
