//! Counting leading zeros and shifting them out.

use ferrogate_hdl::prelude::*;

/// Shifts out up to three leading groups of `GROUP` zeros. A four-way choice is one LUT per bit.
#[derive(LogicBlock)]
struct Step<const N: usize, const GROUP: usize> {
    word: Signal<In, U<N>>,
    shifted: Signal<Out, U<N>>,
    groups: Signal<Out, U<2>>,
    group: Constant<U<6>>,
    /// Masks of the leading one, two and three groups.
    leading: [Constant<U<N>>; 3],
}

impl<const N: usize, const GROUP: usize> Default for Step<N, GROUP> {
    fn default() -> Self {
        let ones = !U::<N>::default();
        Self {
            word: Signal::default(),
            shifted: Signal::default(),
            groups: Signal::default(),
            group: constant(GROUP),
            leading: [1, 2, 3].map(|groups| Constant::new(!(ones >> (groups * GROUP)))),
        }
    }
}

impl<const N: usize, const GROUP: usize> Logic for Step<N, GROUP> {
    #[hdl_gen]
    fn update(&mut self) {
        self.groups.next = 3.into();
        if (self.word.val() & self.leading[0].val()).any() {
            self.groups.next = 0.into();
        } else if (self.word.val() & self.leading[1].val()).any() {
            self.groups.next = 1.into();
        } else if (self.word.val() & self.leading[2].val()).any() {
            self.groups.next = 2.into();
        }
        self.shifted.next = self.word.val() << (bits::<6>(self.groups.val()) * self.group.val());
    }
}

/// Shifts a word left until its top bit is set, and counts the places.
///
/// Latency: [`Self::LATENCY`], at one word per clock. Zero gives zero, with a count of 63.
#[derive(LogicBlock, Default)]
pub struct Normaliser<const N: usize> {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Any word.
    pub word: Signal<In, U<N>>,
    /// `word << zeros`.
    pub normalised: Signal<Out, U<N>>,
    /// The leading zeros of `word`.
    pub zeros: Signal<Out, U<6>>,
    coarse: Step<N, 16>,
    medium: Step<N, 4>,
    fine: Step<N, 1>,
    words: [Reg<U<N>>; 3],
    counts: [Reg<U<6>>; 3],
}

impl<const N: usize> Normaliser<N> {
    /// Cycles from `word` to both results.
    pub const LATENCY: usize = 3;
}

impl<const N: usize> Logic for Normaliser<N> {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..3 {
            self.words[i].clock.next = self.clock.val();
            self.counts[i].clock.next = self.clock.val();
        }

        self.coarse.word.next = self.word.val();
        self.words[0].d.next = self.coarse.shifted.val();
        self.counts[0].d.next = bits::<6>(self.coarse.groups.val()) << 4;

        self.medium.word.next = self.words[0].q.val();
        self.words[1].d.next = self.medium.shifted.val();
        self.counts[1].d.next = self.counts[0].q.val() | (bits::<6>(self.medium.groups.val()) << 2);

        self.fine.word.next = self.words[1].q.val();
        self.words[2].d.next = self.fine.shifted.val();
        self.counts[2].d.next = self.counts[1].q.val() | bits::<6>(self.fine.groups.val());

        self.normalised.next = self.words[2].q.val();
        self.zeros.next = self.counts[2].q.val();
    }
}
