//! On-chip copies of the slabs of A and B, each with a bank per term so that a whole slice along K
//! is read in one cycle. Terms beyond a slab's real depth read as zero.
//!
//! The low two bits of an address are the slab's slot.

use ferrogate_hdl::prelude::*;

use super::bank::{BANK_LATENCY, Bank};
use super::geometry::{Geometry, SLOTS};
use super::loader::Arrival;
use super::sequencer::Step;
use super::walker::Count;
use crate::dma::Beat;

/// Cycles from a step to the words that it reads from either panel.
pub const PANEL_LATENCY: usize = BANK_LATENCY + 1;

/// Holds A, and gives one row of a slab per clock. A step that is not live reads zeros.
#[derive(LogicBlock, Default)]
pub struct RowPanel {
    pub clock: Signal<In, Clock>,
    pub arrival: Signal<In, Arrival>,
    pub step: Signal<In, Step>,
    /// Two terms to a beat.
    pub row: Vec<Signal<Out, Beat>>,
    banks: Vec<Bank<Beat>>,
    write_address: Signal<Local, RamAddress>,
    read_address: Reg<RamAddress>,
    terms: Reg<Count>,
}

impl RowPanel {
    pub fn new(geometry: Geometry) -> Self {
        Self {
            row: defaults(geometry.pairs()),
            banks: (0..geometry.pairs()).map(|_| Bank::new(SLOTS * geometry.rows)).collect(),
            ..Self::default()
        }
    }
}

impl Logic for RowPanel {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, read_address, terms);
        self.write_address.next =
            (bits::<16>(self.arrival.val().row) << 2) | bits::<16>(self.arrival.val().slot);
        self.read_address.d.next =
            (bits::<16>(self.step.val().row) << 2) | bits::<16>(self.step.val().slot);
        self.terms.d.next = 0.into();
        if self.step.val().live {
            self.terms.d.next = self.step.val().terms;
        }

        for i in 0..self.banks.len() {
            self.banks[i].clock.next = self.clock.val();
            self.banks[i].write_enable.next =
                self.arrival.val().valid && self.arrival.val().beat == i;
            self.banks[i].write_address.next = self.write_address.val();
            self.banks[i].write_data.next = self.arrival.val().data;
            self.banks[i].stall.next = false;
            self.banks[i].selected.next = self.terms.q.val() > 2 * i;
            self.banks[i].read_address.next = self.read_address.q.val();
            self.row[i].next = self.banks[i].read_data.val();
        }
    }
}

/// Holds B, and gives one column of a slab per clock.
///
/// A row of complex elements r + si fills two banks, one with (r, s) and the next with (−s, r).
/// The real product of A's (p, q) with those is then (pr − qs, ps + qr).
#[derive(LogicBlock, Default)]
pub struct ColumnPanel {
    pub clock: Signal<In, Clock>,
    pub complex: Signal<In, bool>,
    pub arrival: Signal<In, Arrival>,
    pub step: Signal<In, Step>,
    /// Two terms to a beat.
    pub column: Vec<Signal<Out, Beat>>,
    even_terms: Vec<Bank<Beat>>,
    odd_terms: Vec<Bank<Beat>>,
    picked: Vec<Reg<Beat>>,
    upper_half: Delay<bool>,
    even_term: Signal<Local, Count>,
    odd_term: Signal<Local, Count>,
    odd_data: Signal<Local, Beat>,
    write_address: Signal<Local, RamAddress>,
    read_address: Signal<Local, RamAddress>,
}

impl ColumnPanel {
    pub fn new(geometry: Geometry) -> Self {
        let depth = SLOTS * (geometry.width() / 2).next_power_of_two();
        let banks = || (0..geometry.pairs()).map(|_| Bank::new(depth)).collect();
        Self {
            column: defaults(geometry.pairs()),
            even_terms: banks(),
            odd_terms: banks(),
            picked: defaults(geometry.pairs()),
            upper_half: Delay::new(BANK_LATENCY),
            ..Self::default()
        }
    }
}

impl Logic for ColumnPanel {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, upper_half);

        // Which banks the beat goes to.
        self.even_term.next = self.arrival.val().row;
        self.odd_term.next = self.arrival.val().row;
        self.odd_data.next = self.arrival.val().data;
        if self.complex.val() {
            self.even_term.next = self.arrival.val().row << 1;
            self.odd_term.next = (self.arrival.val().row << 1) | 1;
            self.odd_data.next = (self.arrival.val().data << 32)
                | ((self.arrival.val().data >> 32) ^ 0x8000_0000_usize);
        }
        self.write_address.next =
            (bits::<16>(self.arrival.val().beat) << 2) | bits::<16>(self.arrival.val().slot);
        self.read_address.next =
            (bits::<16>(self.step.val().column >> 1) << 2) | bits::<16>(self.step.val().slot);
        self.upper_half.d.next = self.step.val().column.get_bit(0);

        for i in 0..self.column.len() {
            self.even_terms[i].clock.next = self.clock.val();
            self.even_terms[i].write_enable.next =
                self.arrival.val().valid && self.even_term.val() == 2 * i;
            self.even_terms[i].write_address.next = self.write_address.val();
            self.even_terms[i].write_data.next = self.arrival.val().data;
            self.even_terms[i].stall.next = false;
            self.even_terms[i].selected.next = self.step.val().terms > 2 * i;
            self.even_terms[i].read_address.next = self.read_address.val();

            self.odd_terms[i].clock.next = self.clock.val();
            self.odd_terms[i].write_enable.next =
                self.arrival.val().valid && self.odd_term.val() == 2 * i + 1;
            self.odd_terms[i].write_address.next = self.write_address.val();
            self.odd_terms[i].write_data.next = self.odd_data.val();
            self.odd_terms[i].stall.next = false;
            self.odd_terms[i].selected.next = self.step.val().terms > 2 * i + 1;
            self.odd_terms[i].read_address.next = self.read_address.val();

            // Each bank holds two columns to a beat: take one word from both.
            self.picked[i].clock.next = self.clock.val();
            self.picked[i].d.next = (self.even_terms[i].read_data.val() & 0xFFFF_FFFF_usize)
                | (self.odd_terms[i].read_data.val() << 32);
            if self.upper_half.q.val() {
                self.picked[i].d.next = (self.even_terms[i].read_data.val() >> 32)
                    | (self.odd_terms[i].read_data.val() & 0xFFFF_FFFF_0000_0000_usize);
            }
            self.column[i].next = self.picked[i].q.val();
        }
    }
}
