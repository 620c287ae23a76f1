//! Counts through the beats of bursts.

use ferrogate_hdl::prelude::*;

use super::planner::{PlannedBurst, RowEdges};
use crate::axi::Burst;
use crate::stream::{Receiver, Sender};

bundle! {
    /// Where one beat lies in its burst and its row.
    pub struct Position { pub burst: Burst, pub closes_burst: bool, pub row: RowEdges }
}

/// Gives one [`Position`] per beat, at one per clock. Latency: one cycle.
#[derive(LogicBlock, Default)]
pub struct Positions {
    pub clock: Signal<In, Clock>,
    pub bursts: Receiver<PlannedBurst>,
    pub beats: Sender<Position>,
    active: StateReg<bool>,
    current: Reg<PlannedBurst>,
    more: Reg<U<4>>,
    last: Reg<bool>,
}

impl Logic for Positions {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, active, current, more, last);
        self.beats.valid.next = self.active.q.val();
        self.beats.data.next.burst = self.current.q.val().burst;
        self.beats.data.next.closes_burst = self.last.q.val();
        self.beats.data.next.row = self.current.q.val().row;
        self.beats.data.next.row.closes = self.current.q.val().row.closes && self.last.q.val();

        self.bursts.ready.next =
            !self.active.q.val() || (self.beats.ready.val() && self.last.q.val());
        if self.bursts.ready.val() {
            self.active.d.next = self.bursts.valid.val();
            self.current.d.next = self.bursts.data.val();
            self.more.d.next = self.bursts.data.val().burst.more;
            self.last.d.next = self.bursts.data.val().burst.more == 0;
        } else if self.beats.ready.val() {
            self.current.d.next.row.opens = false;
            self.more.d.next = self.more.q.val() - 1;
            self.last.d.next = self.more.q.val() == 1;
        }
    }
}
