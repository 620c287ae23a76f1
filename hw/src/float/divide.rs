//! Division.

use ferrogate_hdl::prelude::*;

use super::number::Rescaler;
use super::{Head, Number, Unrounded};

/// A significand, its guard bit, and one more in case the quotient is below 1.
const QUOTIENT_BITS: usize = 26;
/// Cycles to find them. The first two bits share one; two full [`Step`]s would not fit.
const CYCLES: usize = QUOTIENT_BITS - 1;

bundle! {
    /// A long division under way.
    struct Partial {
        /// The complement of the signed remainder, so its top bit is the quotient's latest.
        complement: U<25>,
        divisor: U<24>,
        quotient: U<QUOTIENT_BITS>,
    }
}

/// One bit of a non-restoring division: doubles the remainder, then subtracts the divisor, or adds
/// it if the step before took too much.
///
/// On the remainder's complement both cases are one subtraction, which takes one LUT per bit. A sum
/// can take two, because synthesis is free to swap its operands.
#[derive(LogicBlock, Default)]
struct Step {
    before: Signal<In, Partial>,
    after: Signal<Out, Partial>,
    overdrawn: Signal<Local, bool>,
    subtrahend: Signal<Local, U<25>>,
    complement: Signal<Local, U<25>>,
}

impl Logic for Step {
    #[hdl_gen]
    fn update(&mut self) {
        // With c = !r: !(2r − d) = 2c − !d, and !(2r + d) = 2c + 1 − d.
        self.overdrawn.next = !self.before.val().complement.get_bit(24);
        self.subtrahend.next = !bits::<25>(self.before.val().divisor);
        if self.overdrawn.val() {
            self.subtrahend.next = bits::<25>(self.before.val().divisor);
        }
        self.complement.next = ((self.before.val().complement << 1)
            | bits::<25>(self.overdrawn.val()))
            - self.subtrahend.val();

        self.after.next.complement = self.complement.val();
        self.after.next.divisor = self.before.val().divisor;
        self.after.next.quotient =
            (self.before.val().quotient << 1) | bits::<26>(self.complement.val().get_bit(24));
    }
}

/// Divides two numbers, with no DSP slice. 0/0 and ∞/∞ are NaN, x/0 is ∞, and x/∞ is zero.
#[derive(LogicBlock, Default)]
pub struct Divider {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// The dividend.
    pub a: Signal<In, Number>,
    /// The divisor.
    pub b: Signal<In, Number>,
    /// a / b, [`Self::LATENCY`] cycles later.
    pub result: Signal<Out, Unrounded>,
    a_zero: Signal<Local, bool>,
    b_zero: Signal<Local, bool>,
    difference: Signal<Local, U<25>>,
    partial: Signal<Local, Partial>,
    steps: [Step; CYCLES],
    partials: [Reg<Partial>; CYCLES],
    head: Lag<Head, CYCLES>,
    vanishes: Lag<bool, CYCLES>,
    at_least_one: Signal<Local, bool>,
    inexact: Signal<Local, bool>,
    rescaler: Rescaler,
}

impl Divider {
    /// Cycles from the operands to `result`.
    pub const LATENCY: usize = CYCLES + Rescaler::LATENCY;
}

impl Logic for Divider {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, head, vanishes, rescaler);

        // Classify, and subtract the exponents.
        self.a_zero.next = !self.a.val().significand.get_bit(23) && !self.a.val().head.infinite;
        self.b_zero.next = !self.b.val().significand.get_bit(23) && !self.b.val().head.infinite;
        self.head.d.next.exponent = self.a.val().head.exponent - self.b.val().head.exponent;
        self.vanishes.d.next = self.b.val().head.infinite;
        self.head.d.next.sign = self.a.val().head.sign ^ self.b.val().head.sign;
        self.head.d.next.infinite = self.a.val().head.infinite || self.b_zero.val();
        self.head.d.next.nan = self.a.val().head.nan
            || self.b.val().head.nan
            || (self.a_zero.val() && self.b_zero.val())
            || (self.a.val().head.infinite && self.b.val().head.infinite);

        // Find the bits of the quotient, the first by a plain subtraction.
        self.difference.next =
            bits::<25>(self.a.val().significand) - bits::<25>(self.b.val().significand);
        self.partial.next.complement = !self.difference.val();
        self.partial.next.divisor = self.b.val().significand;
        self.partial.next.quotient = bits::<26>(!self.difference.val().get_bit(24));
        for i in 0..self.steps.len() {
            self.steps[i].before.next = self.partial.val();
            self.partials[i].clock.next = self.clock.val();
            self.partials[i].d.next = self.steps[i].after.val();
            self.partial.next = self.partials[i].q.val();
        }

        // Normalise a quotient between ½ and 2, and put back the bias. An exact one has at most
        // 24 bits, so it ends in a zero and leaves minus the divisor as its remainder.
        self.at_least_one.next = self.partial.val().quotient.get_bit(25);
        self.inexact.next =
            bits::<25>(self.partial.val().divisor) - self.partial.val().complement != 1;
        self.rescaler.significand.next = (self.partial.val().quotient
            << bits::<1>(!self.at_least_one.val()))
            | bits::<26>(self.inexact.val());
        if self.vanishes.q.val() {
            self.rescaler.significand.next = 0.into();
        }
        self.rescaler.head.next = self.head.q.val();
        self.rescaler.excess.next = (-126).into();
        if self.at_least_one.val() {
            self.rescaler.excess.next = (-127).into();
        }
        self.result.next = self.rescaler.result.val();
    }
}
