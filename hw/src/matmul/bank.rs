//! The memory that panels, partial sums and results are all made of.

use ferrogate_hdl::prelude::*;

/// Block RAM with a registered output that reads as zero unless selected, which pads an edge or
/// lets many banks share one OR. Latency: [`BANK_LATENCY`].
#[derive(LogicBlock, Default)]
pub struct Bank<T: Synth> {
    pub clock: Signal<In, Clock>,
    pub write_enable: Signal<In, bool>,
    pub write_address: Signal<In, RamAddress>,
    pub write_data: Signal<In, T>,
    /// Freezes the reads under way, but not the writes.
    pub stall: Signal<In, bool>,
    pub selected: Signal<In, bool>,
    pub read_address: Signal<In, RamAddress>,
    pub read_data: Signal<Out, T>,
    words: Ram<T>,
    wanted: Reg<bool>,
    masked: Reg<T>,
    zero: Constant<T>,
}

/// Cycles from a [`Bank`]'s read address to its data.
pub const BANK_LATENCY: usize = 2;

impl<T: Synth> Bank<T> {
    pub fn new(depth: usize) -> Self {
        Self { words: Ram::new(depth), ..Self::default() }
    }
}

impl<T: Synth> Logic for Bank<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, words, wanted, masked);
        self.words.write_enable.next = self.write_enable.val();
        self.words.write_address.next = self.write_address.val();
        self.words.write_data.next = self.write_data.val();

        self.wanted.clock.next.enable = self.clock.val().enable && !self.stall.val();
        self.masked.clock.next.enable = self.clock.val().enable && !self.stall.val();
        self.words.read_enable.next = !self.stall.val();
        self.words.read_address.next = self.read_address.val();
        self.wanted.d.next = self.selected.val();
        self.masked.d.next = self.zero.val();
        if self.wanted.q.val() {
            self.masked.d.next = self.words.read_data.val();
        }
        self.read_data.next = self.masked.q.val();
    }
}
