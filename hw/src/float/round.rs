//! From a result to an operand, or to memory's format.

use ferrogate_hdl::prelude::*;

use super::{Float, Head, Number, StickyShifter, Unrounded};

/// Rounds to 24 bits, whatever the exponent.
#[derive(LogicBlock, Default)]
pub struct Rounder {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Any result.
    pub unrounded: Signal<In, Unrounded>,
    /// The nearest number, or the even one of two.
    pub number: Signal<Out, Number>,
    up: Signal<Local, bool>,
    rounded: Signal<Local, U<25>>,
    result: Reg<Number>,
}

impl Rounder {
    /// Cycles from `unrounded` to `number`.
    pub const LATENCY: usize = 1;
}

impl Logic for Rounder {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, result);
        // Up from half way if the sticky bit is set, or the last bit kept.
        self.up.next = self.unrounded.val().significand.get_bit(1)
            && (self.unrounded.val().significand & 0b101).any();
        self.rounded.next =
            bits::<25>(self.unrounded.val().significand >> 2) + bits::<25>(self.up.val());

        // A carry out leaves zeros behind: the next power of two.
        self.result.d.next.significand =
            bits::<24>(self.rounded.val()) | (bits::<24>(self.rounded.val().get_bit(24)) << 23);
        self.result.d.next.head = self.unrounded.val().head;
        self.result.d.next.head.exponent = self.unrounded.val().head.exponent
            + signed_cast(bits::<11>(self.rounded.val().get_bit(24)));
        self.number.next = self.result.q.val();
    }
}

/// Rounds to a value that a binary32 can hold: gradually to zero below its range, and to infinity
/// above. Zeros and subnormals leave with the exponent 1.
#[derive(LogicBlock, Default)]
pub struct Narrower {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// While this is steadily set, the block is just a slower [`Rounder`].
    pub any_exponent: Signal<In, bool>,
    /// Any result.
    pub unrounded: Signal<In, Unrounded>,
    /// The nearest number, or the even one of two.
    pub number: Signal<Out, Number>,
    shifter: StickyShifter<26>,
    head: Lag<Head, { StickyShifter::<26>::LATENCY }>,
    rounder: Rounder,
}

impl Narrower {
    /// Cycles from `unrounded` to `number`.
    pub const LATENCY: usize = StickyShifter::<26>::LATENCY + Rounder::LATENCY;
}

impl Logic for Narrower {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, shifter, head, rounder);

        // Underflow: raise the exponent to 1, and shift the significand to match.
        self.shifter.word.next = self.unrounded.val().significand;
        self.shifter.distance.next = 0.into();
        self.head.d.next = self.unrounded.val().head;
        if !self.any_exponent.val() && self.unrounded.val().head.exponent < 1 {
            self.shifter.distance.next = unsigned_cast(-self.unrounded.val().head.exponent + 1);
            self.head.d.next.exponent = 1.into();
        }

        // Round.
        self.rounder.unrounded.next.significand = self.shifter.shifted.val();
        self.rounder.unrounded.next.head = self.head.q.val();

        // Overflow.
        self.number.next = self.rounder.number.val();
        if !self.any_exponent.val() && self.rounder.number.val().head.exponent > 254 {
            self.number.next.head.infinite = true;
        }
    }
}

/// Rounds a result to a binary32. Every NaN becomes the positive quiet one with no payload.
#[derive(LogicBlock, Default)]
pub struct Packer {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Any result.
    pub unrounded: Signal<In, Unrounded>,
    /// The nearest float, or the even one of two.
    pub float: Signal<Out, Float>,
    narrower: Narrower,
    head: Signal<Local, Head>,
    result: Reg<Float>,
}

impl Packer {
    /// Cycles from `unrounded` to `float`.
    pub const LATENCY: usize = Narrower::LATENCY + 1;
}

impl Logic for Packer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, narrower, result);
        self.narrower.any_exponent.next = false;
        self.narrower.unrounded.next = self.unrounded.val();

        self.head.next = self.narrower.number.val().head;
        self.result.d.next.sign = self.head.val().sign && !self.head.val().nan;
        self.result.d.next.exponent = bits::<8>(unsigned_cast(self.head.val().exponent));
        self.result.d.next.fraction = bits::<23>(self.narrower.number.val().significand);
        if self.head.val().infinite || self.head.val().nan {
            self.result.d.next.exponent = 255.into();
            self.result.d.next.fraction = bits::<23>(self.head.val().nan) << 22;
        } else if !self.narrower.number.val().significand.get_bit(23) {
            self.result.d.next.exponent = 0.into();
        }
        self.float.next = self.result.q.val();
    }
}
