//! Addition.

use ferrogate_hdl::prelude::*;

use super::number::Rescaler;
use super::{Head, Normaliser, Number, StickyShifter, Unrounded};

/// Cycles to align, add and normalise.
const SORTED_TO_NORMALISED: usize = StickyShifter::<27>::LATENCY + 1 + Normaliser::<28>::LATENCY;

/// A key that orders numbers by size, and puts the positive one of two opposites above the other.
/// A sum then always has the sign of its higher term, even when it is zero.
#[derive(LogicBlock, Default)]
struct Rank {
    number: Signal<In, Number>,
    key: Signal<Out, U<37>>,
}

impl Logic for Rank {
    #[hdl_gen]
    fn update(&mut self) {
        self.key.next = (bits::<37>(self.number.val().head.infinite) << 36)
            | (bits::<37>(unsigned_cast(self.number.val().head.exponent) ^ 1024) << 25)
            | (bits::<37>(self.number.val().significand) << 1)
            | bits::<37>(!self.number.val().head.sign);
    }
}

/// Puts two numbers in the order of their [`Rank`].
#[derive(LogicBlock, Default)]
struct Sorter {
    clock: Signal<In, Clock>,
    a: Signal<In, Number>,
    b: Signal<In, Number>,
    larger: Signal<Out, Number>,
    smaller: Signal<Out, Number>,
    a_rank: Rank,
    b_rank: Rank,
    first: Reg<Number>,
    second: Reg<Number>,
    swap: Reg<bool>,
}

impl Sorter {
    const LATENCY: usize = 1;
}

impl Logic for Sorter {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, first, second, swap);
        self.a_rank.number.next = self.a.val();
        self.b_rank.number.next = self.b.val();
        self.swap.d.next = self.a_rank.key.val() < self.b_rank.key.val();
        self.first.d.next = self.a.val();
        self.second.d.next = self.b.val();

        self.larger.next = self.first.q.val();
        self.smaller.next = self.second.q.val();
        if self.swap.q.val() {
            self.larger.next = self.second.q.val();
            self.smaller.next = self.first.q.val();
        }
    }
}

bundle! {
    /// What waits while the smaller term is aligned.
    struct Augend {
        significand: U<24>,
        subtract: bool,
    }
}

/// Adds two numbers. Opposite infinities give NaN, and other opposites give +0.
#[derive(LogicBlock, Default)]
pub struct Adder {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// One term.
    pub a: Signal<In, Number>,
    /// The other. Flip its sign to subtract.
    pub b: Signal<In, Number>,
    /// a + b, [`Self::LATENCY`] cycles later.
    pub result: Signal<Out, Unrounded>,
    sorter: Sorter,
    larger: Signal<Local, Head>,
    smaller: Signal<Local, Head>,
    aligner: StickyShifter<27>,
    augend: Lag<Augend, { StickyShifter::<27>::LATENCY }>,
    head: Lag<Head, SORTED_TO_NORMALISED>,
    addend: Signal<Local, U<28>>,
    total: Reg<U<28>>,
    normaliser: Normaliser<28>,
    rescaler: Rescaler,
}

impl Adder {
    /// Cycles from the terms to `result`.
    pub const LATENCY: usize = Sorter::LATENCY + SORTED_TO_NORMALISED + Rescaler::LATENCY;
}

impl Logic for Adder {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, sorter, aligner, augend, head, total, normaliser, rescaler);
        self.sorter.a.next = self.a.val();
        self.sorter.b.next = self.b.val();

        // Align the smaller term. Three spare bits are enough to round any sum.
        self.larger.next = self.sorter.larger.val().head;
        self.smaller.next = self.sorter.smaller.val().head;
        self.aligner.word.next = bits::<27>(self.sorter.smaller.val().significand) << 3;
        self.aligner.distance.next =
            unsigned_cast(self.larger.val().exponent - self.smaller.val().exponent);
        self.augend.d.next.significand = self.sorter.larger.val().significand;
        self.augend.d.next.subtract = self.larger.val().sign != self.smaller.val().sign;

        // The total's top bit will be its carry, one place above the larger term's.
        self.head.d.next = self.larger.val();
        self.head.d.next.exponent = self.larger.val().exponent + 1;
        self.head.d.next.nan = self.larger.val().nan
            || self.smaller.val().nan
            || (self.smaller.val().infinite && self.larger.val().sign != self.smaller.val().sign);

        // Add or subtract, on one carry chain.
        self.addend.next = bits::<28>(self.aligner.shifted.val());
        if self.augend.q.val().subtract {
            self.addend.next = !bits::<28>(self.aligner.shifted.val());
        }
        self.total.d.next = ((bits::<28>(self.augend.q.val().significand) << 3)
            | bits::<28>(self.augend.q.val().subtract))
            + self.addend.val();

        // Normalise.
        self.normaliser.word.next = self.total.q.val();
        self.rescaler.significand.next = self.normaliser.normalised.val().get_bits::<26>(2)
            | bits::<26>(bits::<2>(self.normaliser.normalised.val()).any());
        self.rescaler.head.next = self.head.q.val();
        self.rescaler.excess.next = signed_cast(bits::<11>(self.normaliser.zeros.val()));
        self.result.next = self.rescaler.result.val();
    }
}
