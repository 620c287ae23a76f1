//! Whole operations, from floats to a float.

use ferrogate_hdl::prelude::*;

use super::{Adder, Divider, Float, Multiplier, Packer, Unpacker};

macro_rules! operation {
    ($(#[$meta:meta])* $Name:ident, $Core:ident) => {
        $(#[$meta])*
        ///
        /// Exactly as IEEE 754 has it, at one result per clock.
        #[derive(LogicBlock, Default)]
        pub struct $Name {
            /// Clock and enable.
            pub clock: Signal<In, Clock>,
            /// The first operand.
            pub a: Signal<In, Float>,
            /// The second operand.
            pub b: Signal<In, Float>,
            /// The result, [`Self::LATENCY`] cycles later.
            pub result: Signal<Out, Float>,
            unpack_a: Unpacker,
            unpack_b: Unpacker,
            core: $Core,
            pack: Packer,
        }

        impl $Name {
            /// Cycles from the operands to `result`.
            pub const LATENCY: usize = Unpacker::LATENCY + $Core::LATENCY + Packer::LATENCY;
        }

        impl Logic for $Name {
            #[hdl_gen]
            fn update(&mut self) {
                clock!(self, clock, unpack_a, unpack_b, core, pack);
                self.unpack_a.float.next = self.a.val();
                self.unpack_b.float.next = self.b.val();
                self.core.a.next = self.unpack_a.number.val();
                self.core.b.next = self.unpack_b.number.val();
                self.pack.unrounded.next = self.core.result.val();
                self.result.next = self.pack.float.val();
            }
        }
    };
}

operation! {
    /// a + b
    FloatAdd, Adder
}

operation! {
    /// a · b
    FloatMultiply, Multiplier
}

operation! {
    /// a / b
    FloatDivide, Divider
}
