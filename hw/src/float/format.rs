//! Floats as memory holds them.

use ferrogate_hdl::prelude::*;

use crate::dma::Beat;

bundle! {
    /// A binary32 number. The bundle's bits are the number's bits.
    pub struct Float {
        /// The significand without its leading bit.
        pub fraction: U<23>,
        /// Biased by 127. It is 0 for zeros and subnormals, and 255 for infinities and NaN.
        pub exponent: U<8>,
        /// Set if negative.
        pub sign: bool,
    }
}

bundle! {
    /// A complex number, which fills one [`Beat`].
    pub struct ComplexFloat {
        /// The real part, at the lower address.
        pub re: Float,
        /// The imaginary part.
        pub im: Float,
    }
}

/// Plain wires that name the fields of a beat.
#[derive(LogicBlock, Default)]
pub struct FromBeat {
    /// As loaded.
    pub beat: Signal<In, Beat>,
    /// The same bits.
    pub number: Signal<Out, ComplexFloat>,
}

impl Logic for FromBeat {
    #[hdl_gen]
    fn update(&mut self) {
        self.number.next.re.fraction = self.beat.val().get_bits::<23>(0);
        self.number.next.re.exponent = self.beat.val().get_bits::<8>(23);
        self.number.next.re.sign = self.beat.val().get_bit(31);
        self.number.next.im.fraction = self.beat.val().get_bits::<23>(32);
        self.number.next.im.exponent = self.beat.val().get_bits::<8>(55);
        self.number.next.im.sign = self.beat.val().get_bit(63);
    }
}

/// Plain wires that undo [`FromBeat`].
#[derive(LogicBlock, Default)]
pub struct ToBeat {
    /// As computed.
    pub number: Signal<In, ComplexFloat>,
    /// The same bits.
    pub beat: Signal<Out, Beat>,
}

impl Logic for ToBeat {
    #[hdl_gen]
    fn update(&mut self) {
        self.beat.next = bits::<64>(self.number.val().re.fraction)
            | (bits::<64>(self.number.val().re.exponent) << 23)
            | (bits::<64>(self.number.val().re.sign) << 31)
            | (bits::<64>(self.number.val().im.fraction) << 32)
            | (bits::<64>(self.number.val().im.exponent) << 55)
            | (bits::<64>(self.number.val().im.sign) << 63);
    }
}
