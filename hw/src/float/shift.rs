//! Shifting right without forgetting what fell off.

use ferrogate_hdl::prelude::*;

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
    /// Set for each bit that does not fall off.
    kept: Signal<Local, U<N>>,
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
        self.kept.next = !bits::<N>(false) << self.places.q.val();
        self.result.d.next = (self.held.q.val() >> self.places.q.val())
            | bits::<N>((self.held.q.val() & !self.kept.val()).any());
        self.shifted.next = self.result.q.val();
    }
}
