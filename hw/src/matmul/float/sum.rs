//! Sums that are never normalised: an integer on the scale of the largest product so far.

use ferrogate_hdl::prelude::*;

/// The sum of two operands' exponents, so 766 stands for 2⁰.
pub type Exponent = U<10>;

bundle! {
    /// All of a sum but its digits.
    pub struct Scale {
        pub exponent: Exponent,
        /// Bit 0 is +∞ and bit 1 is −∞. NaN is both, so sums combine by OR.
        pub infinities: U<2>,
    }
}

bundle! {
    /// `digits` · 2^(exponent − 766 − 29). It has room for 2²⁵ products, which is any job's.
    pub struct Sum {
        pub digits: S<57>,
        pub scale: Scale,
    }
}

/// Shifts right, losing less than one unit of the result, in stages of one LUT per bit. A shift
/// of `N` or more gives zero.
#[derive(LogicBlock, Default)]
pub struct Align<const N: usize> {
    pub clock: Signal<In, Clock>,
    pub value: Signal<In, S<N>>,
    pub distance: Signal<In, Exponent>,
    /// Inverts every bit of the result.
    pub invert: Signal<In, bool>,
    pub aligned: Signal<Out, S<N>>,
    shifted: Signal<Local, S<N>>,
    coarse: Reg<S<N>>,
    after_coarse: Reg<U<4>>,
    medium: Reg<S<N>>,
    after_medium: Reg<U<2>>,
    fine: Reg<S<N>>,
    width: Constant<Exponent>,
}

impl<const N: usize> Align<N> {
    pub const LATENCY: usize = 3;

    pub fn new() -> Self {
        Self { width: constant(N), ..Self::default() }
    }
}

impl<const N: usize> Logic for Align<N> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, coarse, after_coarse, medium, after_medium, fine);
        self.shifted.next = 0.into();
        if self.distance.val() < self.width.val() {
            self.shifted.next = self.value.val() >> (bits::<6>(self.distance.val()) & 0x30);
        }
        self.coarse.d.next = self.shifted.val();
        if self.invert.val() {
            self.coarse.d.next = !self.shifted.val();
        }
        self.after_coarse.d.next = bits::<4>(self.distance.val());

        self.medium.d.next = self.coarse.q.val() >> (self.after_coarse.q.val() & 0xC);
        self.after_medium.d.next = bits::<2>(self.after_coarse.q.val());

        self.fine.d.next = self.medium.q.val() >> self.after_medium.q.val();
        self.aligned.next = self.fine.q.val();
    }
}

/// Adds two sums on the larger of their scales, at one pair per clock.
#[derive(LogicBlock, Default)]
pub struct SumAdder {
    pub clock: Signal<In, Clock>,
    pub left: Signal<In, Sum>,
    pub right: Signal<In, Sum>,
    pub total: Signal<Out, Sum>,
    left_digits: Reg<S<57>>,
    right_digits: Reg<S<57>>,
    left_distance: Reg<Exponent>,
    right_distance: Reg<Exponent>,
    left_align: Align<57>,
    right_align: Align<57>,
    digits: Reg<S<57>>,
    scale: Lag<Scale, { SumAdder::LATENCY }>,
}

impl SumAdder {
    pub const LATENCY: usize = 1 + Align::<57>::LATENCY + 1;

    pub fn new() -> Self {
        Self { left_align: Align::new(), right_align: Align::new(), ..Self::default() }
    }
}

impl Logic for SumAdder {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, left_digits, right_digits, left_distance, right_distance);
        clock!(self, clock, left_align, right_align, digits, scale);

        // Compare.
        self.left_digits.d.next = self.left.val().digits;
        self.right_digits.d.next = self.right.val().digits;
        self.scale.d.next.infinities =
            self.left.val().scale.infinities | self.right.val().scale.infinities;
        if self.left.val().scale.exponent < self.right.val().scale.exponent {
            self.scale.d.next.exponent = self.right.val().scale.exponent;
            self.left_distance.d.next =
                self.right.val().scale.exponent - self.left.val().scale.exponent;
            self.right_distance.d.next = 0.into();
        } else {
            self.scale.d.next.exponent = self.left.val().scale.exponent;
            self.left_distance.d.next = 0.into();
            self.right_distance.d.next =
                self.left.val().scale.exponent - self.right.val().scale.exponent;
        }

        // Align and add.
        self.left_align.value.next = self.left_digits.q.val();
        self.left_align.distance.next = self.left_distance.q.val();
        self.left_align.invert.next = false;
        self.right_align.value.next = self.right_digits.q.val();
        self.right_align.distance.next = self.right_distance.q.val();
        self.right_align.invert.next = false;
        self.digits.d.next = self.left_align.aligned.val() + self.right_align.aligned.val();
        self.total.next.digits = self.digits.q.val();
        self.total.next.scale = self.scale.q.val();
    }
}
