//! Shifting right without forgetting what fell off.

use ferrogate_hdl::prelude::*;

/// Shifts right by up to three groups of `GROUP` bits. A four-way choice is one LUT per bit.
#[derive(LogicBlock)]
struct Step<const N: usize, const GROUP: usize> {
    word: Signal<In, U<N>>,
    groups: Signal<In, U<2>>,
    shifted: Signal<Out, U<N>>,
    /// A set bit fell off.
    lost: Signal<Out, bool>,
    distance: Signal<Local, U<6>>,
    group: Constant<U<6>>,
    ones: Constant<U<N>>,
}

impl<const N: usize, const GROUP: usize> Default for Step<N, GROUP> {
    fn default() -> Self {
        Self {
            word: Signal::default(),
            groups: Signal::default(),
            shifted: Signal::default(),
            lost: Signal::default(),
            distance: Signal::default(),
            group: constant(GROUP),
            ones: Constant::new(!U::default()),
        }
    }
}

impl<const N: usize, const GROUP: usize> Logic for Step<N, GROUP> {
    #[hdl_gen]
    fn update(&mut self) {
        self.distance.next = bits::<6>(self.groups.val()) * self.group.val();
        self.shifted.next = self.word.val() >> self.distance.val();
        self.lost.next = (self.word.val() & !(self.ones.val() << self.distance.val())).any();
    }
}

/// Shifts a word of up to 32 bits right, and sets the result's lowest bit if a set bit fell off.
#[derive(LogicBlock, Default)]
pub struct StickyShifter<const N: usize> {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Any word.
    pub word: Signal<In, U<N>>,
    /// Places to shift, however many.
    pub distance: Signal<In, U<11>>,
    /// The result, [`Self::LATENCY`] cycles later.
    pub shifted: Signal<Out, U<N>>,
    held: Reg<U<N>>,
    places: Reg<U<5>>,
    coarse: Step<N, 16>,
    medium: Step<N, 4>,
    fine: Step<N, 1>,
    result: Reg<U<N>>,
}

impl<const N: usize> StickyShifter<N> {
    /// Cycles from the inputs to `shifted`.
    pub const LATENCY: usize = 2;
}

impl<const N: usize> Logic for StickyShifter<N> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, held, places, result);

        // Saturate the distance: 31 places leave only the sticky bit.
        self.held.d.next = self.word.val();
        self.places.d.next = bits::<5>(self.distance.val());
        if (self.distance.val() >> 5).any() {
            self.places.d.next = 31.into();
        }

        // Shift.
        self.coarse.word.next = self.held.q.val();
        self.coarse.groups.next = bits::<2>(self.places.q.val() >> 4);
        self.medium.word.next = self.coarse.shifted.val();
        self.medium.groups.next = bits::<2>(self.places.q.val() >> 2);
        self.fine.word.next = self.medium.shifted.val();
        self.fine.groups.next = bits::<2>(self.places.q.val());
        self.result.d.next = self.fine.shifted.val()
            | bits::<N>(self.coarse.lost.val() || self.medium.lost.val() || self.fine.lost.val());
        self.shifted.next = self.result.q.val();
    }
}
