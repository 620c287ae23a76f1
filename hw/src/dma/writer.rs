//! Stream to memory.

use ferrogate_hdl::prelude::*;
use ferrogate_spec::zynq::BURST_BEATS;

use super::issuer::Issuer;
use super::planner::{PlannedBurst, Planner, RowEdges};
use super::positions::Positions;
use super::{BUFFERED_BURSTS, Beat, EngineStatus, Region};
use crate::axi::{Burst, WriteBeat, WriteMaster};
use crate::stream::{BlockFifo, Fifo, Receiver, Sender, SkidBuffer};

/// Writes regions at one beat per clock, and touches no byte outside their rows.
///
/// A burst is requested two cycles after its last beat is in hand. A row that starts in the upper
/// word of a beat may cost one more cycle.
#[derive(LogicBlock, Default)]
pub struct Writer {
    /// A reset empties the engine; it must come only while the engine is quiet.
    pub clock: Signal<In, Clock>,
    /// Starts no more bursts. Those already started still get their beats.
    pub halt: Signal<In, bool>,
    /// For the shell.
    pub status: Signal<Out, EngineStatus>,
    /// Where to write.
    pub regions: Receiver<Region>,
    /// What to write.
    pub beats: Receiver<Beat>,
    /// To the port.
    pub bus: WriteMaster,
    planner: Planner,
    positions: Positions,
    incoming: SkidBuffer<Beat>,
    /// The upper word of the previous beat.
    held: Reg<U<32>>,
    in_hand: BlockFifo<WriteBeat>,
    /// Bursts whose every beat is in hand.
    complete: Fifo<Burst>,
    issuer: Issuer,
    row: Signal<Local, RowEdges>,
    only_held: Signal<Local, bool>,
    has_room: Signal<Local, bool>,
    packed: Signal<Local, bool>,
}

impl Writer {
    /// A writer with its buffers.
    pub fn new() -> Self {
        Self::buffering(BUFFERED_BURSTS)
    }

    /// A writer with room for that many full bursts: a power of two from 2 up.
    pub fn buffering(bursts: usize) -> Self {
        Self {
            in_hand: BlockFifo::new(bursts * BURST_BEATS),
            complete: Fifo::new(bursts),
            ..Self::default()
        }
    }
}

impl Logic for Writer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, planner, positions, incoming, in_hand, complete, issuer);
        dff_setup!(self, clock, held);
        Receiver::<Region>::link(&mut self.regions, &mut self.planner.regions);
        Sender::<PlannedBurst>::join(&mut self.planner.bursts, &mut self.positions.bursts);
        Receiver::<Beat>::link(&mut self.beats, &mut self.incoming.inlet);

        // One bus beat per position. A shifted row's last may need nothing but the held word.
        self.row.next = self.positions.beats.data.val().row;
        self.only_held.next =
            self.row.val().starts_high && self.row.val().closes && self.row.val().ends_low;
        self.has_room.next = self.in_hand.inlet.ready.val() && self.complete.inlet.ready.val();
        self.packed.next = self.positions.beats.valid.val()
            && self.has_room.val()
            && (self.only_held.val() || self.incoming.outlet.valid.val());
        self.positions.beats.ready.next = self.packed.val();
        self.incoming.outlet.ready.next = self.packed.val() && !self.only_held.val();
        if self.packed.val() {
            self.held.d.next = self.incoming.outlet.data.val().get_bits::<32>(32);
        }

        self.in_hand.inlet.valid.next = self.packed.val();
        self.in_hand.inlet.data.next.data = self.incoming.outlet.data.val();
        if self.row.val().starts_high {
            self.in_hand.inlet.data.next.data =
                self.incoming.outlet.data.val() << 32 | bits::<64>(self.held.q.val());
        }
        self.in_hand.inlet.data.next.store_low =
            !(self.row.val().opens && self.row.val().starts_high);
        self.in_hand.inlet.data.next.store_high =
            !(self.row.val().closes && self.row.val().ends_low);
        self.in_hand.inlet.data.next.last = self.positions.beats.data.val().closes_burst;
        Sender::<WriteBeat>::link(&mut self.bus.beats, &mut self.in_hand.outlet);

        self.complete.inlet.valid.next =
            self.packed.val() && self.positions.beats.data.val().closes_burst;
        self.complete.inlet.data.next = self.positions.beats.data.val().burst;
        Sender::<Burst>::join(&mut self.complete.outlet, &mut self.issuer.bursts);
        self.issuer.halt.next = self.halt.val();
        self.issuer.burst_ended.next = self.bus.response.val().valid;
        Sender::<Burst>::link(&mut self.bus.requests, &mut self.issuer.requests);

        self.status.next.quiet = self.issuer.quiet.val();
        self.status.next.done = self.issuer.quiet.val()
            && self.planner.idle.val()
            && !self.positions.beats.valid.val()
            && !self.complete.outlet.valid.val();
        self.status.next.bad_address = self.planner.bad_address.val();
        self.status.next.bus_error = self.bus.response.val().valid && self.bus.response.val().error;
        self.status.next.stalling = self.beats.valid.val() && !self.incoming.inlet.ready.val();
        self.status.next.beat = self.in_hand.outlet.valid.val() && self.bus.beats.ready.val();
    }
}
