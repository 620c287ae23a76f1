//! The convolution's definition on cases worked by hand, and the fast kernel against it.

use ferrogate_kernels::{compare, conv, golden};
use ferrogate_spec::kernels::conv::{MAX_SIDE, Mask, MaskError, Pixel, Size};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

#[test]
fn the_definition_rounds_half_up_clamps_and_does_not_flip() {
    let one = Size { width: 1, height: 1 };
    for (factor, expected) in [(0.5, [1, 2, 100, 7]), (2.0, [2, 6, 255, 7]), (-1.0, [0, 0, 0, 7])] {
        let pixel = Pixel::from_le_bytes([1, 3, 200, 7]);
        let result = golden::conv(&Mask::new(&[factor]).unwrap(), one, &[pixel]);
        assert_eq!(result[0].to_le_bytes(), expected);
    }
    let top_left = Mask::new(&[1., 0., 0., 0., 0., 0., 0., 0., 0.]).unwrap();
    let two_frames =
        golden::conv(&top_left, Size { width: 2, height: 2 }, &[1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(two_frames, [0, 0, 0, 1, 0, 0, 0, 5]);
}

#[test]
fn coefficients_are_rounded_to_16_bits_or_refused() {
    let weight = |coefficient: f32| Mask::new(&[coefficient]).map(|mask| mask.weights()[0]);
    for (coefficient, expected) in [(-128.0, i16::MIN), (127.997, i16::MAX), (0.1, 26), (-0.1, -26)]
    {
        assert_eq!(weight(coefficient), Ok(expected));
    }
    assert!([128.0, -128.01, f32::NAN, f32::INFINITY].map(weight).iter().all(Result::is_err));
    for count in [0, 4, 8, 17 * 17] {
        assert_eq!(Mask::new(&vec![0.0; count]), Err(MaskError::Count(count)));
    }
}

#[test]
fn the_fast_kernel_gives_the_same_bits() {
    let random = &mut Pcg64::seed_from_u64(1);
    let mut masks = Vec::from(Mask::standard().map(|(_, mask)| mask));
    for side in [1, 3, 5, MAX_SIDE] {
        let flat =
            [0, 1, 127, 128, 129, -127, -129, i16::MAX, i16::MIN].map(|it| vec![it; side * side]);
        let noisy = [(10, 0), (10, 4), (200, 0), (100, 8)].map(|(most, shift): (i16, u32)| {
            (0..side * side).map(|_| random.random_range(-most..=most) << shift).collect()
        });
        masks.extend(flat.into_iter().chain(noisy).map(|weights| Mask::try_from(weights).unwrap()));
    }
    for mask in &masks {
        for (width, height) in [(1, 1), (2, 9), (16, 3), (17, 16), (300, 2)] {
            let size = Size { width, height };
            let noise = random.random_iter().take(size.pixels());
            let frames: Vec<_> = noise.chain(vec![Pixel::MAX; size.pixels()]).collect();
            let mut result = vec![0; frames.len()];
            conv::apply(mask, size, &frames, &mut result);
            let verdict = compare::pixels(size, &golden::conv(mask, size, &frames), &result);
            verdict.unwrap_or_else(|mismatch| panic!("{size} with {mask:?}: {mismatch}"));
        }
    }
}
