//! AXI4-Lite turned into plain register accesses.

use ferrogate_hdl::prelude::*;

use super::{LiteAddress, LiteRead, LiteSlave, LiteWrite, Response};
use crate::stream::{Mailbox, Receiver, Sender};

bundle! {
    /// A write to one register.
    pub struct RegisterWrite {
        /// The write happens in this cycle.
        pub valid: bool,
        /// The register's byte offset.
        pub offset: LiteAddress,
        /// Its new value.
        pub data: U<32>,
    }
}

/// Answers every AXI4-Lite access two cycles after it has arrived whole, AW and W in any order.
///
/// A write of less than a whole word changes nothing and gets SLVERR. The two low address bits
/// are ignored.
#[derive(LogicBlock, Default)]
pub struct RegisterPort {
    /// A reset drops accesses under way.
    pub clock: Signal<In, Clock>,
    /// From the CPU.
    pub bus: LiteSlave,
    /// Writes, for the registers to decode.
    pub write: Signal<Out, RegisterWrite>,
    /// The register to read; reading has no side effect.
    pub read_offset: Signal<Out, LiteAddress>,
    /// Its value, in the same cycle.
    pub read_data: Signal<In, U<32>>,
    aw: Mailbox<LiteAddress>,
    w: Mailbox<LiteWrite>,
    b: Mailbox<Response>,
    ar: Mailbox<LiteAddress>,
    r: Mailbox<LiteRead>,
    response: Constant<Response>,
    write_arrived: Signal<Local, bool>,
    write_answered: Signal<Local, bool>,
}

impl RegisterPort {
    /// A port that answers DECERR, for addresses that belong to no unit.
    pub fn unmapped() -> Self {
        Self { response: constant(3), ..Self::default() }
    }
}

impl Logic for RegisterPort {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, aw, w, b, ar, r);
        Receiver::<LiteAddress>::link(&mut self.bus.aw, &mut self.aw.inlet);
        Receiver::<LiteWrite>::link(&mut self.bus.w, &mut self.w.inlet);
        Sender::<Response>::link(&mut self.bus.b, &mut self.b.outlet);
        Receiver::<LiteAddress>::link(&mut self.bus.ar, &mut self.ar.inlet);
        Sender::<LiteRead>::link(&mut self.bus.r, &mut self.r.outlet);

        self.write_arrived.next = self.aw.outlet.valid.val() && self.w.outlet.valid.val();
        self.write_answered.next = self.write_arrived.val() && self.b.inlet.ready.val();
        self.aw.outlet.ready.next = self.write_answered.val();
        self.w.outlet.ready.next = self.write_answered.val();
        self.b.inlet.valid.next = self.write_arrived.val();
        self.write.next.offset = self.aw.outlet.data.val() & 0xFFC;
        self.write.next.data = self.w.outlet.data.val().data;
        if self.w.outlet.data.val().strobes.all() {
            self.write.next.valid = self.write_answered.val();
            self.b.inlet.data.next = self.response.val();
        } else {
            self.write.next.valid = false;
            self.b.inlet.data.next = self.response.val() | 2;
        }

        // Sampled only when the answer can be held, since a counter moves on meanwhile.
        self.read_offset.next = self.ar.outlet.data.val() & 0xFFC;
        self.ar.outlet.ready.next = self.r.inlet.ready.val();
        self.r.inlet.valid.next = self.ar.outlet.valid.val() && self.r.inlet.ready.val();
        self.r.inlet.data.next.data = self.read_data.val();
        self.r.inlet.data.next.response = self.response.val();
    }
}
