//! The part of Winograd's sum that depends on A alone.

use ferrogate_hdl::prelude::*;

use super::lane::{Lane, Multiplier};
use crate::matmul::bank::{BANK_LATENCY, Bank};
use crate::matmul::geometry::{Geometry, SLOTS};
use crate::matmul::loader::Arrival;
use crate::matmul::sequencer::Step;
use crate::stream::Validity;

/// Works out −Σ a₀a₁ for each row of a slab as its beats arrive, so that one multiplier serves the
/// whole array. A step gets its row's value after [`Lane::LATENCY`], or zero if it is not live.
#[derive(LogicBlock, Default)]
pub struct RowTerms {
    pub clock: Signal<In, Clock>,
    pub arrival: Signal<In, Arrival>,
    pub step: Signal<In, Step>,
    pub correction: Signal<Out, U<32>>,
    multiplier: Multiplier,
    multiplied: Delay<Arrival>,
    /// Flip-flops: a shift register's output comes too late for the subtraction.
    mid_row: Validity<{ Multiplier::LATENCY }>,
    so_far: Signal<Local, U<32>>,
    sum: Reg<U<32>>,
    summed: Reg<Arrival>,
    at_read: Delay<Step>,
    rows: Bank<U<32>>,
}

impl RowTerms {
    pub fn new(geometry: Geometry) -> Self {
        Self {
            multiplied: Delay::new(Multiplier::LATENCY),
            at_read: Delay::new(Lane::LATENCY - BANK_LATENCY),
            rows: Bank::new(SLOTS * geometry.rows),
            ..Self::default()
        }
    }
}

impl Logic for RowTerms {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, multiplier, multiplied, mid_row, summed, at_read, rows);
        dff_setup!(self, clock, sum);
        self.multiplier.x.next = self.arrival.val().data.get_bits::<32>(0);
        self.multiplier.y.next = self.arrival.val().data.get_bits::<32>(32);
        self.multiplied.d.next = self.arrival.val();
        self.mid_row.entering.next = self.arrival.val().beat.any();

        self.so_far.next = 0.into();
        if self.mid_row.leaving.val() {
            self.so_far.next = self.sum.q.val();
        }
        if self.multiplied.q.val().valid {
            self.sum.d.next = self.so_far.val() - self.multiplier.product.val();
        }
        self.summed.d.next = self.multiplied.q.val();

        // Every beat writes its row's sum so far, and the last one stands.
        self.rows.write_enable.next = self.summed.q.val().valid;
        self.rows.write_address.next =
            (bits::<16>(self.summed.q.val().row) << 2) | bits::<16>(self.summed.q.val().slot);
        self.rows.write_data.next = self.sum.q.val();

        self.at_read.d.next = self.step.val();
        self.rows.stall.next = false;
        self.rows.selected.next = self.at_read.q.val().live;
        self.rows.read_address.next =
            (bits::<16>(self.at_read.q.val().row) << 2) | bits::<16>(self.at_read.q.val().slot);
        self.correction.next = self.rows.read_data.val();
    }
}
