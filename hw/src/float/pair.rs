//! Real numbers on their way to a store.

use ferrogate_hdl::prelude::*;

use super::{Float, ToBeat};
use crate::dma::Beat;
use crate::stream::{Receiver, Sender, SkidBuffer};

/// Packs a row of floats two to a beat, at one per clock. An odd last one leaves in a half beat.
///
/// The inlet's `ready` comes from a register, so it can stall a whole pipeline. Latency: one cycle.
#[derive(LogicBlock, Default)]
pub struct Pairer {
    /// A reset starts the row anew.
    pub clock: Signal<In, Clock>,
    /// The floats in the row.
    pub count: Signal<In, U<32>>,
    /// Floats in.
    pub inlet: Receiver<Float>,
    /// Beats out.
    pub outlet: Sender<Beat>,
    taken: StateReg<U<32>>,
    previous: Reg<Float>,
    is_second: Signal<Local, bool>,
    pair: ToBeat,
    buffer: SkidBuffer<Beat>,
}

impl Logic for Pairer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, buffer);
        dff_setup!(self, clock, taken, previous);
        self.inlet.ready.next = self.buffer.inlet.ready.val();
        if self.inlet.valid.val() && self.inlet.ready.val() {
            self.taken.d.next = self.taken.q.val() + 1;
            self.previous.d.next = self.inlet.data.val();
        }

        self.is_second.next = self.taken.q.val().get_bit(0);
        self.pair.number.next.re = self.inlet.data.val();
        self.pair.number.next.im = self.inlet.data.val();
        if self.is_second.val() {
            self.pair.number.next.re = self.previous.q.val();
        }
        self.buffer.inlet.data.next = self.pair.beat.val();
        self.buffer.inlet.valid.next = self.inlet.valid.val()
            && (self.is_second.val() || (self.taken.q.val() | 1) == self.count.val());
        Sender::<Beat>::link(&mut self.outlet, &mut self.buffer.outlet);
    }
}
