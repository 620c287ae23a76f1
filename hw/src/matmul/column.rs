//! The parts of a column that do not depend on its arithmetic.

use ferrogate_hdl::prelude::*;

use super::bank::{BANK_LATENCY, Bank};
use super::geometry::Geometry;
use super::sequencer::{SHORTEST_PASS, Step};

bundle! {
    /// A word of C.
    pub struct Outcome {
        pub valid: bool,
        /// As in [`Step`].
        pub entry: RamAddress,
        pub word: U<32>,
    }
}

/// One lane's operands. A term of A stays for one cycle and moves on to the next column; a term of
/// B stays for a whole pass.
#[derive(LogicBlock, Default)]
pub struct Operands<T: Synth> {
    pub clock: Signal<In, Clock>,
    /// Takes `next_weight`.
    pub opens: Signal<In, bool>,
    pub next_term: Signal<In, T>,
    pub next_weight: Signal<In, T>,
    pub term: Signal<Out, T>,
    pub weight: Signal<Out, T>,
    moving: Reg<T>,
    standing: Reg<T>,
}

impl<T: Synth> Logic for Operands<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, moving, standing);
        self.standing.clock.next.enable = self.clock.val().enable && self.opens.val();
        self.moving.d.next = self.next_term.val();
        self.standing.d.next = self.next_weight.val();
        self.term.next = self.moving.q.val();
        self.weight.next = self.standing.q.val();
    }
}

/// When a column's pipeline does what, in cycles after a step's operands reach its lanes.
#[derive(Clone, Copy)]
pub struct Schedule {
    /// It needs the sum over the earlier slabs.
    pub recall: usize,
    /// It has added this slab.
    pub update: usize,
    /// It has that sum as a word of C.
    pub finish: usize,
}

/// A column's running sums over the slabs of one tile, kept to its [`Schedule`].
#[derive(LogicBlock, Default)]
pub struct PartialSums<T: Synth> {
    pub clock: Signal<In, Clock>,
    pub step: Signal<In, Step>,
    /// Zero in a tile's first slab.
    pub recalled: Signal<Out, T>,
    pub updated: Signal<In, T>,
    pub finished: Signal<In, U<32>>,
    /// `finished`, valid in a tile's last slab.
    pub outcome: Signal<Out, Outcome>,
    sums: Bank<T>,
    at_read: Delay<Step>,
    at_update: Delay<Step>,
    at_finish: Delay<Step>,
}

impl<T: Synth> PartialSums<T> {
    pub fn new(geometry: Geometry, schedule: Schedule) -> Self {
        let read = schedule.recall - BANK_LATENCY;
        assert!(schedule.update - read < SHORTEST_PASS, "a sum is written before it is next read");
        Self {
            sums: Bank::new(geometry.entries()),
            at_read: Delay::new(read),
            at_update: Delay::new(schedule.update - read),
            at_finish: Delay::new(schedule.finish - schedule.update),
            ..Self::default()
        }
    }
}

impl<T: Synth> Logic for PartialSums<T> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, sums, at_read, at_update, at_finish);
        self.at_read.d.next = self.step.val();
        self.sums.stall.next = false;
        self.sums.selected.next = !self.at_read.q.val().first_slab;
        self.sums.read_address.next = self.at_read.q.val().entry;
        self.recalled.next = self.sums.read_data.val();

        self.at_update.d.next = self.at_read.q.val();
        self.sums.write_enable.next = self.at_update.q.val().live;
        self.sums.write_address.next = self.at_update.q.val().entry;
        self.sums.write_data.next = self.updated.val();

        self.at_finish.d.next = self.at_update.q.val();
        self.outcome.next.valid = self.at_finish.q.val().live && self.at_finish.q.val().last_slab;
        self.outcome.next.entry = self.at_finish.q.val().entry;
        self.outcome.next.word = self.finished.val();
    }
}
