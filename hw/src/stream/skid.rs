//! A pipeline register for streams.

use ferrogate_hdl::prelude::*;

use super::{Receiver, Sender};

/// Cuts every timing path through a stream, `ready` included, at one word per clock.
///
/// `ready` comes a cycle late, so a spare register catches the word that arrives meanwhile.
/// Latency: one cycle.
#[derive(LogicBlock, Default)]
pub struct SkidBuffer<T: Synth> {
    /// A reset empties the buffer.
    pub clock: Signal<In, Clock>,
    /// Words in.
    pub inlet: Receiver<T>,
    /// Words out.
    pub outlet: Sender<T>,
    front: Reg<T>,
    front_full: StateReg<bool>,
    spare: Reg<T>,
    spare_full: StateReg<bool>,
}

impl<T: Synth> Logic for SkidBuffer<T> {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, front, front_full, spare, spare_full);
        self.inlet.ready.next = !self.spare_full.q.val();
        self.outlet.valid.next = self.front_full.q.val();
        self.outlet.data.next = self.front.q.val();

        if !self.spare_full.q.val() {
            self.spare.d.next = self.inlet.data.val();
        }
        if self.outlet.ready.val() || !self.front_full.q.val() {
            self.front.d.next = self.inlet.data.val();
            if self.spare_full.q.val() {
                self.front.d.next = self.spare.q.val();
            }
            self.front_full.d.next = self.spare_full.q.val() || self.inlet.valid.val();
            self.spare_full.d.next = false;
        } else if self.inlet.valid.val() {
            self.spare_full.d.next = true;
        }
    }
}
