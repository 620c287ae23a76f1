//! The address pattern of a batch.

use ferrogate_hdl::prelude::*;

use super::Region;
use crate::stream::Sender;

/// Names `count` regions of one shape, each `step` bytes after the one before.
///
/// Its inputs must be steady from the last cycle of the reset. A region that would start past
/// 4 GiB is handed over as an empty one, which the engine reports as a bad address.
#[derive(LogicBlock, Default)]
pub struct Series {
    /// Sets off when the reset ends.
    pub clock: Signal<In, Clock>,
    /// The first region, but for `offset`.
    pub first: Signal<In, Region>,
    /// Bytes added to every address.
    pub offset: Signal<In, U<32>>,
    /// Bytes from one region to the next.
    pub step: Signal<In, U<32>>,
    /// How many regions, at least 1.
    pub count: Signal<In, U<32>>,
    /// To a load or a store.
    pub regions: Sender<Region>,
    /// The last region has been taken.
    pub finished: Signal<Out, bool>,
    address: Reg<U<33>>,
    taken: StateReg<U<32>>,
    done: StateReg<bool>,
    base: Signal<Local, U<32>>,
    addend: Signal<Local, U<32>>,
}

impl Logic for Series {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, address, taken, done);
        self.finished.next = self.done.q.val();
        self.regions.valid.next = !self.done.q.val() && !self.clock.val().reset;
        self.regions.data.next = self.first.val();
        self.regions.data.next.address = bits::<32>(self.address.q.val());
        if self.address.q.val().get_bit(32) {
            self.regions.data.next.words = 0.into();
        }

        self.base.next = bits::<32>(self.address.q.val());
        self.addend.next = self.step.val();
        if self.clock.val().reset {
            self.base.next = self.first.val().address;
            self.addend.next = self.offset.val();
        }
        if self.clock.val().reset || (self.regions.valid.val() && self.regions.ready.val()) {
            self.address.d.next = bits::<33>(self.base.val()) + bits::<33>(self.addend.val());
            self.taken.d.next = self.taken.q.val() + 1;
            self.done.d.next = self.taken.q.val() + 1 == self.count.val();
        }
    }
}
