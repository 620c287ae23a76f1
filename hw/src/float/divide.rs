//! Division.

use ferrogate_hdl::prelude::*;

use super::number::Rescaler;
use super::{Head, Lag, Number, Unrounded};

/// A significand, its guard bit, and one more in case the quotient is below 1.
const QUOTIENT_BITS: usize = 26;

bundle! {
    /// A long division under way.
    struct Partial {
        /// From −`divisor` up to `divisor`. When negative it stands for itself plus `divisor`.
        remainder: S<25>,
        divisor: U<24>,
        quotient: U<QUOTIENT_BITS>,
    }
}

/// One bit of a non-restoring division, in one cycle: a step that took too much is made up for
/// by adding in the next, so each needs only one carry chain.
#[derive(LogicBlock, Default)]
struct Step {
    clock: Signal<In, Clock>,
    before: Signal<In, Partial>,
    after: Signal<Out, Partial>,
    subtract: Signal<Local, bool>,
    addend: Signal<Local, S<25>>,
    remainder: Signal<Local, S<25>>,
    partial: Reg<Partial>,
}

impl Logic for Step {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, partial);
        self.subtract.next = self.before.val().quotient.get_bit(0);
        self.addend.next = signed_cast(bits::<25>(self.before.val().divisor));
        if self.subtract.val() {
            self.addend.next = !self.addend.val();
        }
        // Doubling frees the lowest bit for the 1 that completes a negation.
        self.remainder.next = ((self.before.val().remainder << 1)
            | signed_cast(bits::<25>(self.subtract.val())))
            + self.addend.val();

        self.partial.d.next.remainder = self.remainder.val();
        self.partial.d.next.divisor = self.before.val().divisor;
        self.partial.d.next.quotient =
            (self.before.val().quotient << 1) | bits::<26>(!self.remainder.val().get_bit(24));
        self.after.next = self.partial.q.val();
    }
}

/// Divides two numbers, with no DSP slice. 0/0 and ∞/∞ are NaN, and x/0 is infinite and x/∞ is zero.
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
    difference: Signal<Local, S<25>>,
    first: Reg<Partial>,
    steps: [Step; QUOTIENT_BITS - 1],
    head: Lag<Head, QUOTIENT_BITS>,
    vanishes: Lag<bool, QUOTIENT_BITS>,
    last: Signal<Local, Partial>,
    at_least_one: Signal<Local, bool>,
    inexact: Signal<Local, bool>,
    rescaler: Rescaler,
}

impl Divider {
    /// Cycles from the operands to `result`.
    pub const LATENCY: usize = QUOTIENT_BITS + Rescaler::LATENCY;
}

impl Logic for Divider {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, first, head, vanishes, rescaler);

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

        // The first bit of the quotient, then one more in each cycle.
        self.difference.next = signed_cast(
            bits::<25>(self.a.val().significand) - bits::<25>(self.b.val().significand),
        );
        self.first.d.next.remainder = self.difference.val();
        self.first.d.next.divisor = self.b.val().significand;
        self.first.d.next.quotient = bits::<26>(!self.difference.val().get_bit(24));
        self.last.next = self.first.q.val();
        for i in 0..self.steps.len() {
            self.steps[i].clock.next = self.clock.val();
            self.steps[i].before.next = self.last.val();
            self.last.next = self.steps[i].after.val();
        }

        // Normalise a quotient between ½ and 2, and put back the bias. An exact one has at most
        // 24 bits, so it ends in a zero and leaves a negative remainder.
        self.at_least_one.next = self.last.val().quotient.get_bit(25);
        self.inexact.next =
            (self.last.val().remainder + signed_cast(bits::<25>(self.last.val().divisor))).any();
        self.rescaler.significand.next = (self.last.val().quotient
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
