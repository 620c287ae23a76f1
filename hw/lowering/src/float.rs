//! The float blocks, with the plain words that a graph has as their ports.

use ferrogate_function::timing::latency;
use ferrogate_hw::float::{Adder, Divider, Float, Multiplier, Number, Packer, Unpacker};
use ferrogate_hw::prelude::*;

/// The graph's `UNPACKED` format, which has the bits of a [`Number`].
type Unpacked = U<38>;

const _: () = {
    assert!(latency::UNPACK as usize == Unpacker::LATENCY);
    assert!(latency::FLOAT_ADD as usize == Adder::LATENCY + Packer::LATENCY);
    assert!(latency::FLOAT_MULTIPLY as usize == Multiplier::LATENCY + Packer::LATENCY);
    assert!(latency::FLOAT_DIVIDE as usize == Divider::LATENCY + Packer::LATENCY);
};

/// Classifies and normalises a float.
#[derive(LogicBlock, Default)]
pub struct Unpack {
    pub clock: Signal<In, Clock>,
    pub a: Signal<In, U<32>>,
    pub result: Signal<Out, Unpacked>,
    unpacker: Unpacker,
    number: Signal<Local, Number>,
}

impl Logic for Unpack {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, unpacker);
        self.unpacker.float.next.fraction = self.a.val().get_bits::<23>(0);
        self.unpacker.float.next.exponent = self.a.val().get_bits::<8>(23);
        self.unpacker.float.next.sign = self.a.val().get_bit(31);
        self.number.next = self.unpacker.number.val();
        self.result.next = bits::<38>(self.number.val().significand)
            | (bits::<38>(unsigned_cast(self.number.val().head.exponent)) << 24)
            | (bits::<38>(self.number.val().head.sign) << 35)
            | (bits::<38>(self.number.val().head.infinite) << 36)
            | (bits::<38>(self.number.val().head.nan) << 37);
    }
}

/// Plain wires that name the fields of an unpacked float.
#[derive(LogicBlock, Default)]
struct Factor {
    word: Signal<In, Unpacked>,
    number: Signal<Out, Number>,
}

impl Logic for Factor {
    #[hdl_gen]
    fn update(&mut self) {
        self.number.next.significand = self.word.val().get_bits::<24>(0);
        self.number.next.head.exponent = signed_cast(self.word.val().get_bits::<11>(24));
        self.number.next.head.sign = self.word.val().get_bit(35);
        self.number.next.head.infinite = self.word.val().get_bit(36);
        self.number.next.head.nan = self.word.val().get_bit(37);
    }
}

/// Classifies a float. An adder takes subnormals as they are, which saves a normaliser.
#[derive(LogicBlock, Default)]
struct Term {
    word: Signal<In, U<32>>,
    number: Signal<Out, Number>,
    exponent: Signal<Local, U<8>>,
    fraction: Signal<Local, U<23>>,
}

impl Logic for Term {
    #[hdl_gen]
    fn update(&mut self) {
        self.exponent.next = self.word.val().get_bits::<8>(23);
        self.fraction.next = self.word.val().get_bits::<23>(0);
        self.number.next.significand =
            (bits::<24>(self.exponent.val().any()) << 23) | bits::<24>(self.fraction.val());
        self.number.next.head.exponent =
            signed_cast(bits::<11>(self.exponent.val()) | bits::<11>(!self.exponent.val().any()));
        self.number.next.head.sign = self.word.val().get_bit(31);
        self.number.next.head.infinite = self.exponent.val().all();
        self.number.next.head.nan = self.exponent.val().all() && self.fraction.val().any();
    }
}

macro_rules! operation {
    ($Name:ident, $Core:ident, $Operand:ident, $Word:ty) => {
        #[derive(LogicBlock, Default)]
        pub struct $Name {
            pub clock: Signal<In, Clock>,
            pub a: Signal<In, $Word>,
            pub b: Signal<In, $Word>,
            pub result: Signal<Out, U<32>>,
            first: $Operand,
            second: $Operand,
            core: $Core,
            packer: Packer,
            float: Signal<Local, Float>,
        }

        impl Logic for $Name {
            #[hdl_gen]
            fn update(&mut self) {
                clock!(self, clock, core, packer);
                self.first.word.next = self.a.val();
                self.second.word.next = self.b.val();
                self.core.a.next = self.first.number.val();
                self.core.b.next = self.second.number.val();
                self.packer.unrounded.next = self.core.result.val();
                self.float.next = self.packer.float.val();
                self.result.next = bits::<32>(self.float.val().fraction)
                    | (bits::<32>(self.float.val().exponent) << 23)
                    | (bits::<32>(self.float.val().sign) << 31);
            }
        }
    };
}

operation!(Add, Adder, Term, U<32>);
operation!(Multiply, Multiplier, Factor, Unpacked);
operation!(Divide, Divider, Factor, Unpacked);
