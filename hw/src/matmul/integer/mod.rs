//! The int32 array. Winograd's inner product is exact modulo 2³², and halves the multipliers.

mod lane;
mod row_terms;

use ferrogate_hdl::prelude::*;

use super::column::{Outcome, PartialSums, Schedule};
use super::geometry::Geometry;
use super::loader::Arrival;
use super::sequencer::Step;
use super::tree::{Reduction, Tree, tree_latency};
use crate::dma::Beat;
use lane::Lane;
use row_terms::RowTerms;

/// One dot product per clock. The row of zeros that opens a pass leaves just Σ b₀b₁ in the tree,
/// and the column takes that off every row that follows.
#[derive(LogicBlock, Default)]
struct Column {
    clock: Signal<In, Clock>,
    next_step: Signal<In, Step>,
    next_row: Vec<Signal<In, Beat>>,
    next_weights: Vec<Signal<In, Beat>>,
    next_correction: Signal<In, U<32>>,
    step: Signal<Out, Step>,
    row: Vec<Signal<Out, Beat>>,
    correction: Signal<Out, U<32>>,
    outcome: Signal<Out, Outcome>,
    current: Reg<Step>,
    row_term: Reg<U<32>>,
    lanes: Vec<Lane>,
    tree: Tree<32>,
    opened: Delay<bool>,
    weight_term: Reg<U<32>>,
    dot: Reg<U<32>>,
    sum: Reg<U<32>>,
    result: Reg<U<32>>,
    sums: PartialSums<U<32>>,
}

impl Column {
    fn schedule(geometry: Geometry) -> Schedule {
        let recall = Lane::LATENCY + tree_latency(1 + geometry.pairs()) + 1;
        Schedule { recall, update: recall + 1, finish: recall + 2 }
    }

    fn new(geometry: Geometry) -> Self {
        let schedule = Self::schedule(geometry);
        Self {
            next_row: defaults(geometry.pairs()),
            next_weights: defaults(geometry.pairs()),
            row: defaults(geometry.pairs()),
            lanes: defaults(geometry.pairs()),
            tree: Tree::new(Reduction::WrappingSum, 1 + geometry.pairs()),
            opened: Delay::new(schedule.recall - 1),
            sums: PartialSums::new(geometry, schedule),
            ..Self::default()
        }
    }
}

impl Logic for Column {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, current, row_term, tree, opened, dot, sum, result, sums);
        dff_setup!(self, clock, weight_term);
        self.current.d.next = self.next_step.val();
        self.step.next = self.current.q.val();
        self.row_term.d.next = self.next_correction.val();
        self.correction.next = self.row_term.q.val();

        // Multiply, and add up with the row's correction.
        self.tree.terms[0].next = self.row_term.q.val();
        for i in 0..self.lanes.len() {
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].opens.next = self.next_step.val().opens;
            self.lanes[i].next_terms.next = self.next_row[i].val();
            self.lanes[i].next_weights.next = self.next_weights[i].val();
            self.row[i].next = self.lanes[i].terms.val();
            self.tree.terms[i + 1].next = self.lanes[i].product.val();
        }

        // Take off the weights' own products.
        self.opened.d.next = self.current.q.val().opens;
        if self.opened.q.val() {
            self.weight_term.d.next = self.tree.total.val();
        }
        self.dot.d.next = self.tree.total.val() - self.weight_term.q.val();

        // Add the earlier slabs.
        self.sums.step.next = self.current.q.val();
        self.sum.d.next = self.sums.recalled.val() + self.dot.q.val();
        self.sums.updated.next = self.sum.q.val();
        self.result.d.next = self.sum.q.val();
        self.sums.finished.next = self.result.q.val();
        self.outcome.next = self.sums.outcome.val();
    }
}

/// A chain of columns, each a cycle behind the one before.
#[derive(LogicBlock, Default)]
pub struct IntegerArray {
    pub clock: Signal<In, Clock>,
    /// The beats of A, as its panel gets them.
    pub arrival: Signal<In, Arrival>,
    pub step: Signal<In, Step>,
    pub row: Vec<Signal<In, Beat>>,
    pub weights: Vec<Signal<In, Beat>>,
    pub outcomes: Vec<Signal<Out, Outcome>>,
    row_terms: RowTerms,
    columns: Vec<Column>,
}

impl IntegerArray {
    /// Cycles from a step to its outcome in the last column.
    pub fn latency(geometry: Geometry) -> usize {
        geometry.columns + Column::schedule(geometry).finish
    }

    pub fn new(geometry: Geometry) -> Self {
        Self {
            row: defaults(geometry.pairs()),
            weights: defaults(geometry.pairs()),
            outcomes: defaults(geometry.columns),
            row_terms: RowTerms::new(geometry),
            columns: (0..geometry.columns).map(|_| Column::new(geometry)).collect(),
            ..Self::default()
        }
    }
}

impl Logic for IntegerArray {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, row_terms);
        self.row_terms.arrival.next = self.arrival.val();
        self.row_terms.step.next = self.step.val();

        self.columns[0].next_step.next = self.step.val();
        self.columns[0].next_correction.next = self.row_terms.correction.val();
        for k in 0..self.row.len() {
            self.columns[0].next_row[k].next = self.row[k].val();
        }
        for n in 1..self.columns.len() {
            self.columns[n].next_step.next = self.columns[n - 1].step.val();
            self.columns[n].next_correction.next = self.columns[n - 1].correction.val();
            for k in 0..self.row.len() {
                self.columns[n].next_row[k].next = self.columns[n - 1].row[k].val();
            }
        }

        for n in 0..self.columns.len() {
            self.columns[n].clock.next = self.clock.val();
            self.outcomes[n].next = self.columns[n].outcome.val();
            for k in 0..self.weights.len() {
                self.columns[n].next_weights[k].next = self.weights[k].val();
            }
        }
    }
}
