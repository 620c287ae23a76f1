//! Random values that favour the corners.

use ferrogate_function::data::{Scalar, Type};
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

const FLOAT_CORNERS: [f32; 14] = [
    0.0,
    1.0,
    0.5,
    2.5,
    f32::from_bits(1),
    f32::MIN_POSITIVE.next_down(),
    f32::MIN_POSITIVE,
    f32::MAX,
    f32::INFINITY,
    f32::NAN,
    128.0,
    32_768.0,
    2_147_483_648.0,
    9_223_372_036_854_775_808.0,
];

/// The bits of one scalar.
pub fn draw(scalar: Scalar, random: &mut Pcg64) -> u64 {
    let bits = scalar.int().bits;
    let word = match (scalar, random.random_range(0..8)) {
        (Scalar::Bool, _) | (_, 0..=1) => random.random(),
        (Scalar::Float, kind) => {
            let magnitude = match kind {
                2..=3 => *FLOAT_CORNERS.choose(random).unwrap(),
                4 => f32::from_bits(random.random_range(0..1 << 24) >> random.random_range(0..24)),
                5 => random.random_range(0.0..300.0),
                _ => random.random_range(0.0..2.0),
            };
            if random.random() { magnitude } else { -magnitude }.to_bits().into()
        }
        // Around zero, and around the ends of the signed range.
        (_, 2..=3) => random.random_range(-2..=2_i64) as u64,
        (_, 4) => (1_u64 << (bits - 1)).wrapping_add_signed(random.random_range(-1..=1)),
        _ => (random.random::<i64>() >> (63 - random.random_range(0..bits))) as u64,
    };
    word & u64::MAX >> (64 - bits)
}

/// That many packed elements, and more up to a whole beat, which must not matter.
pub fn array(element: &Type, count: usize, random: &mut Pcg64) -> Vec<u8> {
    let per_beat = 64 / element.bits() as usize;
    let leaves = element.leaves().repeat(count.next_multiple_of(per_beat));
    let bytes = |scalar: Scalar| {
        draw(scalar, random).to_le_bytes().into_iter().take(scalar.bits() as usize / 8)
    };
    leaves.into_iter().flat_map(bytes).collect()
}
