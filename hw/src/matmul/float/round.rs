//! The one rounding that an element of C undergoes.

use ferrogate_hdl::prelude::*;

use super::sum::{Scale, Sum};
use crate::float::Normaliser;

/// Rounds a [`Sum`] to the nearest binary32, ties to even, at one per clock. A subnormal result
/// becomes zero.
#[derive(LogicBlock, Default)]
pub struct Round {
    pub clock: Signal<In, Clock>,
    pub sum: Signal<In, Sum>,
    pub word: Signal<Out, U<32>>,
    negative: Signal<Local, bool>,
    sign_fill: Signal<Local, U<57>>,
    magnitude: Reg<U<57>>,
    normaliser: Normaliser<57>,
    scale: Delay<Scale>,
    sign: Delay<bool>,
    digits: Signal<Local, U<57>>,
    unrounded: Reg<Unrounded>,
    packed: Reg<U<31>>,
    packed_sign: Reg<bool>,
}

bundle! {
    struct Unrounded {
        fraction: U<23>,
        round_up: bool,
        /// Biased as in binary32, but with room to leave its range.
        exponent: S<11>,
        zero: bool,
        negative: bool,
        infinities: U<2>,
    }
}

impl Round {
    const NORMALISED: usize = 1 + Normaliser::<57>::LATENCY;
    pub const LATENCY: usize = Self::NORMALISED + 2;

    pub fn new() -> Self {
        Self {
            scale: Delay::new(Self::NORMALISED),
            sign: Delay::new(Self::NORMALISED),
            ..Self::default()
        }
    }
}

impl Logic for Round {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, magnitude, normaliser, scale, sign, unrounded, packed, packed_sign);

        // Take off the sign, and normalise.
        self.negative.next = self.sum.val().digits.get_bit(56);
        self.sign_fill.next = unsigned_cast(self.sum.val().digits >> 56);
        self.magnitude.d.next = (unsigned_cast(self.sum.val().digits) ^ self.sign_fill.val())
            + bits::<57>(self.negative.val());
        self.normaliser.word.next = self.magnitude.q.val();
        self.scale.d.next = self.sum.val().scale;
        self.sign.d.next = self.negative.val();

        // Cut to 24 bits. The top digit is worth 2^(56 − 29), so the bias is 766 − 27 − 127.
        self.digits.next = self.normaliser.normalised.val();
        self.unrounded.d.next.fraction = self.digits.val().get_bits::<23>(33);
        self.unrounded.d.next.round_up = self.digits.val().get_bit(32)
            && (self.digits.val().get_bit(33) || self.digits.val().get_bits::<32>(0).any());
        self.unrounded.d.next.exponent = signed_cast(
            bits::<11>(self.scale.q.val().exponent) - 612 - bits::<11>(self.normaliser.zeros.val()),
        );
        self.unrounded.d.next.zero = !self.digits.val().get_bit(56);
        self.unrounded.d.next.negative = self.sign.q.val();
        self.unrounded.d.next.infinities = self.scale.q.val().infinities;

        // Round. A carry out of the fraction raises the exponent, if need be to infinity's.
        self.packed.d.next = ((bits::<31>(unsigned_cast(self.unrounded.q.val().exponent)) << 23)
            | bits::<31>(self.unrounded.q.val().fraction))
            + bits::<31>(self.unrounded.q.val().round_up);
        self.packed_sign.d.next = self.unrounded.q.val().negative;
        if self.unrounded.q.val().infinities.any() {
            self.packed.d.next =
                (bits::<31>(self.unrounded.q.val().infinities.all()) << 22) | 0x7F80_0000;
            self.packed_sign.d.next = !self.unrounded.q.val().infinities.get_bit(0);
        } else if self.unrounded.q.val().zero || self.unrounded.q.val().exponent < 1 {
            self.packed.d.next = 0.into();
        } else if self.unrounded.q.val().exponent > 254 {
            self.packed.d.next = 0x7F80_0000.into();
        }
        self.word.next =
            bits::<32>(self.packed.q.val()) | (bits::<32>(self.packed_sign.q.val()) << 31);
    }
}
