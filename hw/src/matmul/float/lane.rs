//! One term of a fused dot product.

use ferrogate_hdl::prelude::*;

use super::sum::{Align, Exponent, Scale};
use crate::matmul::column::Operands;

bundle! {
    /// A float as the lanes want it.
    pub struct Operand {
        /// With its leading bit, which is zero for a subnormal.
        pub significand: U<24>,
        /// The biased exponent plus 256, or 0 for a zero. So any product with a zero has a smaller
        /// exponent than any without, and cannot push real terms out of the sum.
        pub exponent: U<9>,
        /// Infinity or NaN.
        pub special: bool,
        /// Zero and NaN count as both positive and negative: either turns an infinity into NaN.
        pub positive: bool,
        pub negative: bool,
    }
}

/// Turns a binary32 word into an [`Operand`].
#[derive(LogicBlock, Default)]
pub struct Unpack {
    pub clock: Signal<In, Clock>,
    pub word: Signal<In, U<32>>,
    pub operand: Signal<Out, Operand>,
    sign: Signal<Local, bool>,
    exponent: Signal<Local, U<8>>,
    fraction: Signal<Local, U<23>>,
    signless: Signal<Local, bool>,
    unpacked: Reg<Operand>,
}

impl Unpack {
    pub const LATENCY: usize = 1;
}

impl Logic for Unpack {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, unpacked);
        self.sign.next = self.word.val().get_bit(31);
        self.exponent.next = self.word.val().get_bits::<8>(23);
        self.fraction.next = self.word.val().get_bits::<23>(0);

        // A subnormal has the exponent of the least normal number.
        self.unpacked.d.next.significand = bits::<24>(self.fraction.val());
        self.unpacked.d.next.exponent = 0.into();
        if self.exponent.val().any() {
            self.unpacked.d.next.significand = bits::<24>(self.fraction.val()) | 0x80_0000;
            self.unpacked.d.next.exponent = bits::<9>(self.exponent.val()) | 0x100;
        } else if self.fraction.val().any() {
            self.unpacked.d.next.exponent = 0x101.into();
        }

        self.signless.next = !self.exponent.val().any();
        if self.fraction.val().any() {
            self.signless.next = self.exponent.val().all();
        }
        self.unpacked.d.next.special = self.exponent.val().all();
        self.unpacked.d.next.positive = self.signless.val() || !self.sign.val();
        self.unpacked.d.next.negative = self.signless.val() || self.sign.val();
        self.operand.next = self.unpacked.q.val();
    }
}

/// Multiplies in two DSPs, keeps 29 bits after the point, and aligns them to the largest exponent
/// in the column. It cuts magnitudes, so equal and opposite products cancel exactly.
#[derive(LogicBlock, Default)]
pub struct Lane {
    pub clock: Signal<In, Clock>,
    pub opens: Signal<In, bool>,
    pub next_term: Signal<In, Operand>,
    pub next_weight: Signal<In, Operand>,
    pub term: Signal<Out, Operand>,
    /// These three describe the product, one cycle after `term`.
    pub exponent: Signal<Out, Exponent>,
    pub infinities: Signal<Out, U<2>>,
    /// 1 if `aligned` will be inverted, and so one too small.
    pub negative: Signal<Out, U<6>>,
    /// The largest exponent of all lanes, `search` cycles later.
    pub largest: Signal<In, Exponent>,
    /// The product on that scale, in ones' complement.
    pub aligned: Signal<Out, U<37>>,
    operands: Operands<Operand>,
    weight: Signal<Local, Operand>,
    same_sign: Signal<Local, bool>,
    opposite_sign: Signal<Local, bool>,
    scale: Reg<Scale>,
    sign: Reg<bool>,
    low_product: Reg<U<41>>,
    late_term: Reg<U<24>>,
    late_weight: Reg<U<7>>,
    low: Reg<U<41>>,
    high: Reg<U<31>>,
    product: Reg<U<31>>,
    waiting_sign: Delay<bool>,
    waiting_exponent: Delay<Exponent>,
    waiting_product: Delay<U<31>>,
    distance: Reg<Exponent>,
    align: Align<32>,
}

impl Lane {
    /// Cycles from `term` to `aligned`.
    pub fn latency(search: usize) -> usize {
        1 + search + 1 + Align::<32>::LATENCY
    }

    pub fn new(search: usize) -> Self {
        Self {
            waiting_sign: Delay::new(search + 1),
            waiting_exponent: Delay::new(search),
            waiting_product: Delay::new(search - 1),
            align: Align::new(),
            ..Self::default()
        }
    }
}

impl Logic for Lane {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, operands, scale, sign, low_product, late_term, late_weight, low, high);
        clock!(
            self,
            clock,
            product,
            waiting_sign,
            waiting_exponent,
            waiting_product,
            distance,
            align
        );
        self.operands.opens.next = self.opens.val();
        self.operands.next_term.next = self.next_term.val();
        self.operands.next_weight.next = self.next_weight.val();
        self.term.next = self.operands.term.val();
        self.weight.next = self.operands.weight.val();

        // The exponent, and the infinities that the product may be.
        self.same_sign.next = (self.term.val().positive && self.weight.val().positive)
            || (self.term.val().negative && self.weight.val().negative);
        self.opposite_sign.next = (self.term.val().positive && self.weight.val().negative)
            || (self.term.val().negative && self.weight.val().positive);
        self.scale.d.next.exponent =
            bits::<10>(self.term.val().exponent) + bits::<10>(self.weight.val().exponent);
        self.scale.d.next.infinities = 0.into();
        if self.term.val().special || self.weight.val().special {
            self.scale.d.next.infinities =
                bits::<2>(self.same_sign.val()) | (bits::<2>(self.opposite_sign.val()) << 1);
        }
        self.sign.d.next = self.opposite_sign.val();
        self.negative.next = bits::<6>(self.sign.q.val());
        self.exponent.next = self.scale.q.val().exponent;
        self.infinities.next = self.scale.q.val().infinities;

        // The significands: the weight's low 17 bits, and a cycle later its high 7.
        self.low_product.d.next = bits::<41>(self.term.val().significand)
            * bits::<41>(self.weight.val().significand.get_bits::<17>(0));
        self.late_term.d.next = self.term.val().significand;
        self.late_weight.d.next = self.weight.val().significand.get_bits::<7>(17);
        self.low.d.next = self.low_product.q.val();
        self.high.d.next =
            bits::<31>(self.late_term.q.val()) * bits::<31>(self.late_weight.q.val());
        self.product.d.next = self.high.q.val() + bits::<31>(self.low.q.val() >> 17);

        // Align, once the largest exponent is known.
        self.waiting_sign.d.next = self.sign.q.val();
        self.waiting_exponent.d.next = self.scale.q.val().exponent;
        self.waiting_product.d.next = self.product.q.val();
        self.distance.d.next = self.largest.val() - self.waiting_exponent.q.val();
        self.align.value.next = signed_cast(bits::<32>(self.waiting_product.q.val()));
        self.align.invert.next = self.waiting_sign.q.val();
        self.align.distance.next = self.distance.q.val();
        self.aligned.next = unsigned_cast(bits_signed::<37>(self.align.aligned.val()));
    }
}
