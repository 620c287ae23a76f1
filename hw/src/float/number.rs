//! Floats as the arithmetic blocks hold them.

use ferrogate_hdl::prelude::*;

/// Biased by 127 as in a binary32, but wide enough for a quotient of sums of products.
pub type Exponent = S<11>;

bundle! {
    /// All of a number but its significand.
    pub struct Head {
        /// Zero's is below that of every other number.
        pub exponent: Exponent,
        /// Set if negative.
        pub sign: bool,
        /// Overrides the exponent and the significand.
        pub infinite: bool,
        /// Overrides everything else.
        pub nan: bool,
    }
}

bundle! {
    /// An operand, worth `significand` · 2^(`exponent` − 150).
    pub struct Number {
        /// Its top bit is set unless the number is zero, or a subnormal from a
        /// [`Narrower`](super::Narrower), which only an [`Adder`](super::Adder) accepts.
        pub significand: U<24>,
        /// Sign, exponent and kind.
        pub head: Head,
    }
}

bundle! {
    /// A result: a [`Number`] with the two further bits that decide how it rounds.
    pub struct Unrounded {
        /// 24 bits, then a guard bit worth half the last of them, then a sticky bit that is set
        /// if anything at all lies below.
        pub significand: U<26>,
        /// Sign, exponent and kind.
        pub head: Head,
    }
}

/// The last cycle of every operation: settles the exponent of a significand just normalised.
#[derive(LogicBlock, Default)]
pub(super) struct Rescaler {
    pub clock: Signal<In, Clock>,
    pub significand: Signal<In, U<26>>,
    pub head: Signal<In, Head>,
    /// Taken off the exponent.
    pub excess: Signal<In, Exponent>,
    pub result: Signal<Out, Unrounded>,
    rescaled: Reg<Unrounded>,
}

impl Rescaler {
    pub const LATENCY: usize = 1;
}

impl Logic for Rescaler {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rescaled);
        self.rescaled.d.next.significand = self.significand.val();
        self.rescaled.d.next.head = self.head.val();
        self.rescaled.d.next.head.exponent = self.head.val().exponent - self.excess.val();
        // Zero takes the least exponent, so that it never counts as the larger of two terms.
        if !self.significand.val().get_bit(25) {
            self.rescaled.d.next.head.exponent = (-1024).into();
        }
        self.result.next = self.rescaled.q.val();
    }
}
