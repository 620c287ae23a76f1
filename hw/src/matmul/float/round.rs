//! The one rounding that an element of C undergoes.

use ferrogate_hdl::prelude::*;

use super::sum::{Scale, Sum};
use crate::float::{Normaliser, Packer, Unrounded};

const NORMALISED: usize = 1 + Normaliser::<57>::LATENCY;

/// Rounds a [`Sum`] to the nearest binary32, at one per clock.
#[derive(LogicBlock, Default)]
pub struct Round {
    pub clock: Signal<In, Clock>,
    pub sum: Signal<In, Sum>,
    pub word: Signal<Out, U<32>>,
    negative: Signal<Local, bool>,
    sign_fill: Signal<Local, U<57>>,
    magnitude: Reg<U<57>>,
    normaliser: Normaliser<57>,
    scale: Lag<Scale, NORMALISED>,
    sign: Lag<bool, NORMALISED>,
    digits: Signal<Local, U<57>>,
    infinities: Signal<Local, U<2>>,
    unrounded: Reg<Unrounded>,
    packer: Packer,
}

impl Round {
    pub const LATENCY: usize = NORMALISED + 1 + Packer::LATENCY;
}

impl Logic for Round {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, magnitude, normaliser, scale, sign, unrounded, packer);

        // Take off the sign, and normalise.
        self.negative.next = self.sum.val().digits.get_bit(56);
        self.sign_fill.next = unsigned_cast(self.sum.val().digits >> 56);
        self.magnitude.d.next = (unsigned_cast(self.sum.val().digits) ^ self.sign_fill.val())
            + bits::<57>(self.negative.val());
        self.normaliser.word.next = self.magnitude.q.val();
        self.scale.d.next = self.sum.val().scale;
        self.sign.d.next = self.negative.val();

        // Cut to 26 bits. The top digit is worth 2^(56 − 29), so the bias is 766 − 27 − 127.
        self.digits.next = self.normaliser.normalised.val();
        self.unrounded.d.next.significand = self.digits.val().get_bits::<26>(31)
            | bits::<26>(self.digits.val().get_bits::<31>(0).any());
        self.unrounded.d.next.head.exponent = signed_cast(
            bits::<11>(self.scale.q.val().exponent) - 612 - bits::<11>(self.normaliser.zeros.val()),
        );
        if !self.digits.val().get_bit(56) {
            self.unrounded.d.next.head.exponent = 0.into();
        }
        self.infinities.next = self.scale.q.val().infinities;
        self.unrounded.d.next.head.infinite = self.infinities.val().any();
        self.unrounded.d.next.head.nan = self.infinities.val().all();
        self.unrounded.d.next.head.sign = self.sign.q.val();
        if self.infinities.val().any() {
            self.unrounded.d.next.head.sign = self.infinities.val().get_bit(1);
        }

        // Round.
        self.packer.unrounded.next = self.unrounded.q.val();
        self.word.next = bits::<32>(self.packer.float.val().fraction)
            | (bits::<32>(self.packer.float.val().exponent) << 23)
            | (bits::<32>(self.packer.float.val().sign) << 31);
    }
}
