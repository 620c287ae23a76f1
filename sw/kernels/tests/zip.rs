//! What ZIP promises on the CPU, above all about the scaling of division.

use std::ops::RangeInclusive;

use ferrogate_kernels::zip::{apply, apply_all};
use ferrogate_spec::kernels::zip::Operation;
use num_complex::{Complex32, Complex64};
use rand::prelude::*;
use rand_pcg::Pcg64;

const ORDINARY: RangeInclusive<i32> = -63..=62;
const FINITE: RangeInclusive<i32> = -149..=127;

/// Numbers whose parts have unrelated `exponents`. One part in 16 is zero.
fn numbers(seed: u64, exponents: RangeInclusive<i32>) -> Vec<Complex32> {
    let mut rng = Pcg64::seed_from_u64(seed);
    let mut part = || {
        let significand = f64::from(rng.random_range(1.0_f32..2.0));
        let size = (significand * 2_f64.powi(rng.random_range(exponents.clone()))) as f32;
        let size = if rng.random_ratio(1, 16) { 0.0 } else { size };
        if rng.random() { size } else { -size }
    };
    (0..100_000).map(|_| Complex32::new(part(), part())).collect()
}

/// The bits of both parts, with every NaN alike.
fn bits(number: Complex32) -> [Option<u32>; 2] {
    [number.re, number.im].map(|part| (!part.is_nan()).then_some(part.to_bits()))
}

#[test]
fn small_integers_give_the_textbook_results() {
    let (a, b) = (Complex32::new(11.0, 2.0), Complex32::new(3.0, -4.0));
    let results = Operation::ALL.map(|operation| apply(operation, a, b));
    let expected = [(14.0, -2.0), (8.0, 6.0), (41.0, -38.0), (1.0, 2.0), (25.0, 50.0)];
    assert_eq!(results.map(|result| (result.re, result.im)), expected);
}

#[test]
fn products_are_rounded_before_they_are_summed() {
    let a = Complex32::new(0.1, 0.1);
    assert_eq!(apply(Operation::Mul, a, a).re, 0.0);
    assert_eq!(apply(Operation::MulConj, a, a).im, 0.0);
}

#[test]
fn scaling_changes_no_bit_of_an_ordinary_quotient() {
    for exponents in [-2..=2, ORDINARY] {
        for (a, b) in numbers(1, exponents.clone()).into_iter().zip(numbers(2, exponents)) {
            assert_eq!(bits(apply(Operation::Div, a, b)), bits(a / b), "{a:e} / {b:e}");
        }
    }
}

#[test]
fn extreme_operands_divide_exactly() {
    let (least, most) = (f32::from_bits(1), f32::MAX);
    for (a, b, quotient) in [
        ((3e20, 0.0), (1e20, 0.0), (3.0, 0.0)),
        ((most, most), (most, most), (1.0, 0.0)),
        ((11.0 * least, 2.0 * least), (3.0 * least, -4.0 * least), (1.0, 2.0)),
        ((1e38, 1e-38), (1.0, 0.0), (1e38, 1e-38)),
        ((most, 2.0 * least), (0.0, 2.0), (least, -most / 2.0)),
        ((most, least), (0.25, 0.0), (f32::INFINITY, 4.0 * least)),
    ] {
        let [a, b, quotient] = [a, b, quotient].map(|(re, im)| Complex32::new(re, im));
        assert_eq!(apply(Operation::Div, a, b), quotient, "{a:e} / {b:e}");
    }
}

/// Each part goes through five roundings. Cancellation in its numerator is the one thing that
/// can magnify them, so the bound is relative to the sizes of the numerator's two terms.
#[test]
fn each_part_of_a_quotient_is_right_for_any_finite_operands() {
    let widen = |number: Complex32| Complex64::new(number.re.into(), number.im.into());
    let mut checked = 0;
    for exponents in [FINITE, -149..=-110, 100..=127] {
        for (a, b) in numbers(3, exponents.clone()).into_iter().zip(numbers(4, exponents)) {
            let quotient = widen(apply(Operation::Div, a, b));
            let (a, b) = (widen(a), widen(b));
            for (part, x, y) in
                [(quotient.re, a.re * b.re, a.im * b.im), (quotient.im, a.im * b.re, -a.re * b.im)]
            {
                let exact = (x + y) / b.norm_sqr();
                if (exact as f32).is_normal() {
                    let bound = 5.0 * 2_f64.powi(-24) * (x.abs() + y.abs()) / b.norm_sqr();
                    assert!((part - exact).abs() <= bound, "{a:e} / {b:e} gave {quotient:e}");
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 500_000, "only {checked} parts were in the normal range");
}

#[test]
fn zero_and_non_finite_divisors_give_nan() {
    for divisor in [0.0, f32::INFINITY, f32::NAN, f32::from_bits(u32::MAX)] {
        let quotient = apply(Operation::Div, Complex32::new(1.0, 2.0), divisor.into());
        assert_eq!(bits(quotient), [None, None], "divisor {divisor}");
    }
}

#[test]
fn slices_give_the_same_bits_as_single_elements() {
    // The narrow ranges lie just either side of where division changes its method.
    for exponents in [ORDINARY, FINITE, -63..=-63, -64..=-64, 62..=62, 63..=63] {
        let (a, b) = (numbers(5, exponents.clone()), numbers(6, exponents));
        let mut out = vec![Complex32::ZERO; a.len()];
        for operation in Operation::ALL {
            apply_all(operation, &a, &b, &mut out);
            for ((&a, &b), &out) in a.iter().zip(&b).zip(&out) {
                assert_eq!(bits(out), bits(apply(operation, a, b)), "{operation:?} {a:e} {b:e}");
            }
        }
    }
}
