//! The cheapest buffer for a stream.

use ferrogate_hdl::prelude::*;

use super::{Receiver, Sender};

/// Holds one word. It cuts every timing path with no multiplexer, but moves a word only every
/// other clock, which suits addresses and responses. Latency: one cycle.
#[derive(LogicBlock, Default)]
pub struct Mailbox<T: Synth> {
    /// A reset empties the mailbox, and no word is taken during one.
    pub clock: Signal<In, Clock>,
    /// Words in.
    pub inlet: Receiver<T>,
    /// Words out.
    pub outlet: Sender<T>,
    word: Reg<T>,
    full: StateReg<bool>,
}

impl<T: Synth> Logic for Mailbox<T> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, word, full);
        self.inlet.ready.next = !self.full.q.val() && !self.clock.val().reset;
        self.outlet.valid.next = self.full.q.val();
        self.outlet.data.next = self.word.q.val();

        if self.full.q.val() {
            self.full.d.next = !self.outlet.ready.val();
        } else if self.inlet.valid.val() {
            self.full.d.next = true;
            self.word.d.next = self.inlet.data.val();
        }
    }
}
