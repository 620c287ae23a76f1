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
fn any_mask_comes_within_one_level_of_the_exact_sum() {
    let random = &mut Pcg64::seed_from_u64(1);
    for side in (1..=MAX_SIDE).step_by(2) {
        let (size, taps) = (Size { width: side, height: side }, side * side);
        let mean = 1.0 / taps as f64;
        let noise = (0..taps).map(|_| mean + random.random_range(-2.0..2.0) * mean).collect();
        // Each of these is as far as can be from a weight of either precision.
        let [coarse, fine] = [16, 24].map(|bits| {
            let scale = f64::from(1 << bits);
            vec![((0.9 * mean * scale).floor() + 0.499) / scale; taps]
        });
        for coefficients in [vec![mean; taps], noise, coarse, fine] {
            let (mask, gain) =
                (Mask::new(&coefficients).unwrap(), coefficients.iter().sum::<f64>());
            for level in [200, 255] {
                let mut result = vec![0; taps];
                conv::apply(&mask, size, &vec![level; taps], &mut result);
                let exact = (gain * f64::from(level)).clamp(0.0, 255.0);
                assert!((f64::from(result[taps / 2]) - exact).abs() < 1.0, "{mask:?}");
            }
            for level in [51_234, u16::MAX] {
                let mut result = vec![0; 4 * taps];
                conv::apply_16(&mask, size, &vec![level; 4 * taps], &mut result);
                let exact = (gain * f64::from(level)).clamp(0.0, 65_535.0);
                let middle = &result[taps / 2 * 4..];
                assert!((f64::from(middle[0]) - exact).abs() < 1.0 && middle[3] == level);
            }
        }
    }
}

#[test]
fn coefficients_in_256ths_are_exact_and_large_ones_are_refused() {
    let weight = |coefficient: f32| Mask::new(&[coefficient]).map(|mask| mask.weights(16).sum());
    for in_256ths in [i16::MIN, -26, 1, i16::MAX] {
        assert_eq!(weight(f32::from(in_256ths) / 256.0), Ok(256 * i32::from(in_256ths)));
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
        for weights in flat.into_iter().chain(noisy) {
            let over = |one| Vec::from_iter(weights.iter().map(|&weight| f64::from(weight) / one));
            masks.extend([256.0, 257.0, 65_536.0].map(|one| Mask::new(&over(one)).unwrap()));
        }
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
