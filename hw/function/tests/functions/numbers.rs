//! Operations that the random kernels do not draw.

use ferrogate_function::prelude::*;

use crate::agreeing;

#[kernel(map)]
fn mobius(z: Complex32, w: Complex32, #[param] gain: f32) -> Complex32 {
    if z == w { -z } else { gain * (z - w.conj()) / (z + w) * 0.5 / w.norm_sqr() }
}

#[kernel(map)]
fn mix(z: Complex<i16>, w: Complex<i16>) -> Complex<i16> {
    (z * w.conj() - z * 3 + Complex { im: w.norm_sqr(), re: 1 }) / 5
}

#[kernel(map)]
pub fn guarded_quotient(a: i32, b: i32) -> i32 {
    if b == 0 {
        return 0;
    }
    a / b + a % b
}

#[kernel(map)]
pub fn angle(z: Complex32) -> f32 {
    atan2(z.im, z.re)
}

#[kernel(map)]
pub fn phasor(x: f32) -> Complex32 {
    let (sine, cosine) = sin_cos(x);
    Complex32::new(cosine, sine)
}

#[kernel(map)]
pub fn logarithm(x: f32) -> f32 {
    log2(x)
}

#[kernel(map)]
pub fn exponential(x: f32) -> f32 {
    exp2(x)
}

agreeing! {
    complex_floats: MOBIUS,
    complex_integers: MIX,
    a_division_behind_a_test: GUARDED_QUOTIENT,
    the_arctangent: ANGLE,
    the_sine_and_cosine: PHASOR,
    the_logarithm: LOGARITHM,
    the_exponential: EXPONENTIAL,
}
