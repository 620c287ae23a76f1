//! Multiplication.

use ferrogate_hdl::prelude::*;

use super::number::Rescaler;
use super::{Head, Number, Unrounded};

/// A 24-bit by 24-bit product, split by hand into two cascaded DSP slices and their registers.
#[derive(LogicBlock, Default)]
struct SignificandProduct {
    clock: Signal<In, Clock>,
    a: Signal<In, U<24>>,
    b: Signal<In, U<24>>,
    product: Signal<Out, U<48>>,
    low_product: Reg<U<41>>,
    late_a: Reg<U<24>>,
    late_b: Reg<U<7>>,
    low_sum: Reg<U<41>>,
    high_product: Reg<U<31>>,
    low_bits: Reg<U<17>>,
    high_bits: Reg<U<31>>,
}

impl SignificandProduct {
    const LATENCY: usize = 3;
}

impl Logic for SignificandProduct {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, low_product, late_a, late_b, low_sum, high_product);
        clock!(self, clock, low_bits, high_bits);

        // The low 17 bits of b.
        self.low_product.d.next = bits::<41>(self.a.val()) * bits::<41>(bits::<17>(self.b.val()));
        self.late_a.d.next = self.a.val();
        self.late_b.d.next = self.b.val().get_bits::<7>(17);

        // The high 7.
        self.low_sum.d.next = self.low_product.q.val();
        self.high_product.d.next =
            bits::<31>(self.late_a.q.val()) * bits::<31>(self.late_b.q.val());

        // Both together.
        self.low_bits.d.next = bits::<17>(self.low_sum.q.val());
        self.high_bits.d.next = self.high_product.q.val() + bits::<31>(self.low_sum.q.val() >> 17);
        self.product.next =
            (bits::<48>(self.high_bits.q.val()) << 17) | bits::<48>(self.low_bits.q.val());
    }
}

/// Multiplies two numbers, in two DSP slices. Zero times infinity is NaN.
#[derive(LogicBlock, Default)]
pub struct Multiplier {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// One factor.
    pub a: Signal<In, Number>,
    /// The other.
    pub b: Signal<In, Number>,
    /// a · b, [`Self::LATENCY`] cycles later.
    pub result: Signal<Out, Unrounded>,
    significands: SignificandProduct,
    head: Lag<Head, { SignificandProduct::LATENCY }>,
    at_least_two: Signal<Local, bool>,
    normalised: Signal<Local, U<48>>,
    rescaler: Rescaler,
}

impl Multiplier {
    /// Cycles from the factors to `result`.
    pub const LATENCY: usize = SignificandProduct::LATENCY + Rescaler::LATENCY;
}

impl Logic for Multiplier {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, significands, head, rescaler);

        // Multiply the significands and add the exponents.
        self.significands.a.next = self.a.val().significand;
        self.significands.b.next = self.b.val().significand;
        self.head.d.next.exponent = self.a.val().head.exponent + self.b.val().head.exponent;
        self.head.d.next.sign = self.a.val().head.sign ^ self.b.val().head.sign;
        self.head.d.next.infinite = self.a.val().head.infinite || self.b.val().head.infinite;
        self.head.d.next.nan = self.a.val().head.nan
            || self.b.val().head.nan
            || (self.a.val().head.infinite && !self.b.val().significand.get_bit(23))
            || (self.b.val().head.infinite && !self.a.val().significand.get_bit(23));

        // Normalise a product between 1 and 4, and take out the second bias.
        self.at_least_two.next = self.significands.product.val().get_bit(47);
        self.normalised.next =
            self.significands.product.val() << bits::<1>(!self.at_least_two.val());
        self.rescaler.significand.next = self.normalised.val().get_bits::<26>(22)
            | bits::<26>(bits::<22>(self.significands.product.val()).any());
        self.rescaler.head.next = self.head.q.val();
        self.rescaler.excess.next = 127.into();
        if self.at_least_two.val() {
            self.rescaler.excess.next = 126.into();
        }
        self.result.next = self.rescaler.result.val();
    }
}
