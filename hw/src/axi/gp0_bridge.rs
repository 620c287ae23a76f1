//! From the Zynq's GP0 port to the units' registers.

use ferrogate_hdl::prelude::*;

use super::router::{Page, Router};
use super::{GpSlave, LiteAddress, LiteMaster, LiteRead, LiteWrite, Response};
use crate::stream::{Mailbox, Receiver, Sender};

bundle! {
    /// What matters of an AW or AR transfer.
    struct Request { id: U<12>, address: U<16>, more: U<4>, size: U<3>, kind: U<2> }
}

bundle! {
    struct WriteReply { id: U<12>, response: Response }
}

bundle! {
    struct ReadReply { id: U<12>, word: LiteRead, last: bool }
}

/// Splits AXI3 bursts into AXI4-Lite accesses, one at a time in each direction, and sends each to
/// the unit whose 4 KiB page it names.
///
/// An access that nothing answers hangs the CPU, so every one is answered: with DECERR where there
/// is no unit. Only the low 16 address bits are decoded. IDs are echoed, a write burst's response
/// is the worst of its beats', and no output depends on an input within a cycle. A single access
/// takes four cycles.
#[derive(LogicBlock, Default)]
pub struct Gp0Bridge {
    /// Nothing is accepted during a reset.
    pub clock: Signal<In, Clock>,
    /// From the Zynq.
    pub axi: GpSlave,
    /// To the units, in page order.
    pub units: Vec<LiteMaster>,
    writes: Accesses,
    w: Mailbox<LiteWrite>,
    b: Mailbox<WriteReply>,
    worst_response: StateReg<Response>,
    reads: Accesses,
    r: Mailbox<ReadReply>,
    router: Router,
    response: Signal<Local, Response>,
}

impl Gp0Bridge {
    /// A bridge to that many units.
    pub fn new(units: usize) -> Self {
        Self { units: defaults(units), router: Router::new(units), ..Self::default() }
    }
}

impl Logic for Gp0Bridge {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, writes, w, b, reads, r, router);
        dff_setup!(self, clock, worst_response);
        for i in 0..self.units.len() {
            LiteMaster::link(&mut self.units[i], &mut self.router.units[i]);
        }

        // Write address.
        self.writes.requests.data.next.id = self.axi.awid.val();
        self.writes.requests.data.next.address = bits::<16>(self.axi.awaddr.val());
        self.writes.requests.data.next.more = self.axi.awlen.val();
        self.writes.requests.data.next.size = self.axi.awsize.val();
        self.writes.requests.data.next.kind = self.axi.awburst.val();
        self.writes.requests.valid.next = self.axi.awvalid.val();
        self.axi.awready.next = self.writes.requests.ready.val();
        self.router.write_page.next = self.writes.page.val();
        Sender::<LiteAddress>::join(&mut self.writes.offsets, &mut self.router.bus.aw);

        // Write data, which may come first, waits until its address is known.
        self.w.inlet.data.next.data = self.axi.wdata.val();
        self.w.inlet.data.next.strobes = self.axi.wstrb.val();
        self.w.inlet.valid.next = self.axi.wvalid.val();
        self.axi.wready.next = self.w.inlet.ready.val();
        self.router.bus.w.data.next = self.w.outlet.data.val();
        self.router.bus.w.valid.next = self.w.outlet.valid.val() && self.writes.wants_data.val();
        self.w.outlet.ready.next = self.router.bus.w.ready.val() && self.writes.wants_data.val();
        self.writes.data_sent.next = self.w.outlet.valid.val() && self.router.bus.w.ready.val();

        // Write response.
        self.response.next = self.worst_response.q.val() | self.router.bus.b.data.val();
        self.router.bus.b.ready.next = self.b.inlet.ready.val();
        self.writes.answered.next = self.router.bus.b.valid.val() && self.b.inlet.ready.val();
        if self.router.bus.b.valid.val() && self.b.inlet.ready.val() {
            self.worst_response.d.next = self.response.val();
            if self.writes.last.val() {
                self.worst_response.d.next = 0.into();
            }
        }
        self.b.inlet.data.next.id = self.writes.id.val();
        self.b.inlet.data.next.response = self.response.val();
        self.b.inlet.valid.next = self.router.bus.b.valid.val() && self.writes.last.val();
        self.axi.bid.next = self.b.outlet.data.val().id;
        self.axi.bresp.next = self.b.outlet.data.val().response;
        self.axi.bvalid.next = self.b.outlet.valid.val();
        self.b.outlet.ready.next = self.axi.bready.val();

        // Read address.
        self.reads.requests.data.next.id = self.axi.arid.val();
        self.reads.requests.data.next.address = bits::<16>(self.axi.araddr.val());
        self.reads.requests.data.next.more = self.axi.arlen.val();
        self.reads.requests.data.next.size = self.axi.arsize.val();
        self.reads.requests.data.next.kind = self.axi.arburst.val();
        self.reads.requests.valid.next = self.axi.arvalid.val();
        self.axi.arready.next = self.reads.requests.ready.val();
        self.router.read_page.next = self.reads.page.val();
        Sender::<LiteAddress>::join(&mut self.reads.offsets, &mut self.router.bus.ar);
        self.reads.data_sent.next = false;

        // Read data.
        self.router.bus.r.ready.next = self.r.inlet.ready.val();
        self.reads.answered.next = self.router.bus.r.valid.val() && self.r.inlet.ready.val();
        self.r.inlet.data.next.id = self.reads.id.val();
        self.r.inlet.data.next.word = self.router.bus.r.data.val();
        self.r.inlet.data.next.last = self.reads.last.val();
        self.r.inlet.valid.next = self.router.bus.r.valid.val();
        self.axi.rid.next = self.r.outlet.data.val().id;
        self.axi.rdata.next = self.r.outlet.data.val().word.data;
        self.axi.rresp.next = self.r.outlet.data.val().word.response;
        self.axi.rlast.next = self.r.outlet.data.val().last;
        self.axi.rvalid.next = self.r.outlet.valid.val();
        self.r.outlet.ready.next = self.axi.rready.val();
    }
}

/// Steps through one burst, offering each beat's address once the one before is answered.
#[derive(LogicBlock, Default)]
struct Accesses {
    clock: Signal<In, Clock>,
    requests: Receiver<Request>,
    offsets: Sender<LiteAddress>,
    page: Signal<Out, Page>,
    id: Signal<Out, U<12>>,
    last: Signal<Out, bool>,
    wants_data: Signal<Out, bool>,
    data_sent: Signal<In, bool>,
    answered: Signal<In, bool>,
    request: Reg<Request>,
    beats_left: Reg<U<4>>,
    active: StateReg<bool>,
    address_due: StateReg<bool>,
    data_due: StateReg<bool>,
    /// The address bits that change from beat to beat.
    moving: Signal<Local, U<16>>,
    step: Signal<Local, U<16>>,
}

impl Logic for Accesses {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, request, beats_left, active, address_due, data_due);
        self.requests.ready.next = !self.active.q.val() && !self.clock.val().reset;
        self.offsets.valid.next = self.address_due.q.val();
        self.offsets.data.next = bits::<12>(self.request.q.val().address);
        self.page.next = self.request.q.val().address.get_bits::<4>(12);
        self.id.next = self.request.q.val().id;
        self.last.next = self.beats_left.q.val() == 0;
        self.wants_data.next = self.data_due.q.val();

        self.step.next = 1.into();
        self.step.next = self.step.val() << self.request.q.val().size;
        self.moving.next = 0xFFF.into();
        if self.request.q.val().kind == 0 {
            self.moving.next = 0.into();
        } else if self.request.q.val().kind == 2 {
            self.moving.next = bits::<16>(self.request.q.val().more) << self.request.q.val().size;
        }

        if self.offsets.ready.val() {
            self.address_due.d.next = false;
        }
        if self.data_sent.val() {
            self.data_due.d.next = false;
        }
        if !self.active.q.val() && self.requests.valid.val() {
            self.request.d.next = self.requests.data.val();
            self.beats_left.d.next = self.requests.data.val().more;
            self.active.d.next = true;
            self.address_due.d.next = true;
            self.data_due.d.next = true;
        }
        if self.answered.val() {
            self.request.d.next.address = (self.request.q.val().address & !self.moving.val())
                | ((self.request.q.val().address + self.step.val()) & self.moving.val());
            self.beats_left.d.next = self.beats_left.q.val() - 1;
            self.active.d.next = !self.last.val();
            self.address_due.d.next = !self.last.val();
            self.data_due.d.next = !self.last.val();
        }
    }
}
