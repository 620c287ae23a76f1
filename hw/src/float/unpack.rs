//! From memory's format to the arithmetic's.

use ferrogate_hdl::prelude::*;

use super::{Float, Head, Normaliser, Number};

/// Classifies a float and normalises it, so that no later block has to know about subnormals.
#[derive(LogicBlock, Default)]
pub struct Unpacker {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Any float.
    pub float: Signal<In, Float>,
    /// The same value, [`Self::LATENCY`] cycles later.
    pub number: Signal<Out, Number>,
    normaliser: Normaliser<24>,
    head: Lag<Head, { Normaliser::<24>::LATENCY }>,
    result: Reg<Number>,
}

impl Unpacker {
    /// Cycles from `float` to `number`.
    pub const LATENCY: usize = Normaliser::<24>::LATENCY + 1;
}

impl Logic for Unpacker {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, normaliser, head, result);

        // Classify. A subnormal has no leading one, and the exponent of the least normal number.
        self.normaliser.word.next = (bits::<24>(self.float.val().exponent.any()) << 23)
            | bits::<24>(self.float.val().fraction);
        self.head.d.next.exponent = signed_cast(
            bits::<11>(self.float.val().exponent) | bits::<11>(!self.float.val().exponent.any()),
        );
        self.head.d.next.sign = self.float.val().sign;
        self.head.d.next.infinite = self.float.val().exponent.all();
        self.head.d.next.nan = self.float.val().exponent.all() && self.float.val().fraction.any();

        // Pay for the shift. Zero counts 63 places, which puts it below every subnormal.
        self.result.d.next.significand = self.normaliser.normalised.val();
        self.result.d.next.head = self.head.q.val();
        self.result.d.next.head.exponent =
            self.head.q.val().exponent - signed_cast(bits::<11>(self.normaliser.zeros.val()));
        self.number.next = self.result.q.val();
    }
}
