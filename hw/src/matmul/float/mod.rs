//! The f32 array. A column aligns its products to the largest, adds them as integers, and rounds
//! once at the very end. `docs/matmul.md` derives the error bound.

mod lane;
mod round;
mod sum;

use ferrogate_hdl::prelude::*;

use super::column::{Outcome, PartialSums, Schedule};
use super::geometry::Geometry;
use super::sequencer::Step;
use super::tree::{Reduction, Tree, tree_latency};
use crate::dma::Beat;
use lane::{Lane, Operand, Unpack};
use round::Round;
use sum::{Exponent, Scale, Sum, SumAdder};

/// One fused dot product per clock.
#[derive(LogicBlock, Default)]
struct Column {
    clock: Signal<In, Clock>,
    next_step: Signal<In, Step>,
    next_row: Vec<Signal<In, Operand>>,
    next_weights: Vec<Signal<In, Operand>>,
    step: Signal<Out, Step>,
    row: Vec<Signal<Out, Operand>>,
    outcome: Signal<Out, Outcome>,
    current: Reg<Step>,
    lanes: Vec<Lane>,
    any_infinities: Signal<Local, U<2>>,
    infinities: Delay<U<2>>,
    exponents: Tree<10>,
    /// A register of its own, for it goes to every lane.
    largest: Reg<Exponent>,
    scale: Delay<Scale>,
    negatives: Tree<6>,
    /// What turns the lanes' ones' complements into two's.
    carries: Delay<U<6>>,
    products: Tree<37>,
    adder: SumAdder,
    round: Round,
    sums: PartialSums<Sum>,
}

impl Column {
    /// Cycles that finding the largest exponent takes.
    fn search(geometry: Geometry) -> usize {
        tree_latency(geometry.depth) + 1
    }

    fn schedule(geometry: Geometry) -> Schedule {
        let recall = Lane::latency(Self::search(geometry)) + tree_latency(1 + geometry.depth);
        let update = recall + SumAdder::LATENCY;
        Schedule { recall, update, finish: update + Round::LATENCY }
    }

    fn new(geometry: Geometry) -> Self {
        let (search, schedule) = (Self::search(geometry), Self::schedule(geometry));
        Self {
            next_row: defaults(geometry.depth),
            next_weights: defaults(geometry.depth),
            row: defaults(geometry.depth),
            lanes: (0..geometry.depth).map(|_| Lane::new(search)).collect(),
            infinities: Delay::new(search),
            exponents: Tree::new(Reduction::Maximum, geometry.depth),
            scale: Delay::new(schedule.recall - 1 - search),
            negatives: Tree::new(Reduction::WrappingSum, geometry.depth),
            carries: Delay::new(Lane::latency(search) - 1 - tree_latency(geometry.depth)),
            products: Tree::new(Reduction::WrappingSum, 1 + geometry.depth),
            adder: SumAdder::new(),
            sums: PartialSums::new(geometry, schedule),
            ..Self::default()
        }
    }
}

impl Logic for Column {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, current, infinities, exponents, largest, scale, products);
        clock!(self, clock, negatives, carries, adder, round, sums);
        self.current.d.next = self.next_step.val();
        self.step.next = self.current.q.val();

        // Multiply, align to the largest exponent, and add up.
        self.any_infinities.next = 0.into();
        for i in 0..self.lanes.len() {
            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].opens.next = self.next_step.val().opens;
            self.lanes[i].next_term.next = self.next_row[i].val();
            self.lanes[i].next_weight.next = self.next_weights[i].val();
            self.row[i].next = self.lanes[i].term.val();
            self.any_infinities.next = self.any_infinities.val() | self.lanes[i].infinities.val();
            self.exponents.terms[i].next = self.lanes[i].exponent.val();
            self.lanes[i].largest.next = self.largest.q.val();
            self.negatives.terms[i].next = self.lanes[i].negative.val();
            self.products.terms[i + 1].next = self.lanes[i].aligned.val();
        }
        self.carries.d.next = self.negatives.total.val();
        self.products.terms[0].next = bits::<37>(self.carries.q.val());
        self.infinities.d.next = self.any_infinities.val();
        self.largest.d.next = self.exponents.total.val();
        self.scale.d.next.exponent = self.largest.q.val();
        self.scale.d.next.infinities = self.infinities.q.val();

        // Add the earlier slabs, and round.
        self.sums.step.next = self.current.q.val();
        self.adder.left.next = self.sums.recalled.val();
        self.adder.right.next.digits = bits_signed::<57>(signed_cast(self.products.total.val()));
        self.adder.right.next.scale = self.scale.q.val();
        self.sums.updated.next = self.adder.total.val();
        self.round.sum.next = self.adder.total.val();
        self.sums.finished.next = self.round.word.val();
        self.outcome.next = self.sums.outcome.val();
    }
}

/// A chain of columns, each a cycle behind the one before.
#[derive(LogicBlock, Default)]
pub struct FloatArray {
    pub clock: Signal<In, Clock>,
    pub step: Signal<In, Step>,
    pub row: Vec<Signal<In, Beat>>,
    pub weights: Vec<Signal<In, Beat>>,
    pub outcomes: Vec<Signal<Out, Outcome>>,
    unpacked_step: Delay<Step>,
    unpacked_row: Vec<Unpack>,
    unpacked_weights: Vec<Unpack>,
    columns: Vec<Column>,
}

impl FloatArray {
    /// Cycles from a step to its outcome in the last column.
    pub fn latency(geometry: Geometry) -> usize {
        Unpack::LATENCY + geometry.columns + Column::schedule(geometry).finish
    }

    pub fn new(geometry: Geometry) -> Self {
        Self {
            row: defaults(geometry.pairs()),
            weights: defaults(geometry.pairs()),
            outcomes: defaults(geometry.columns),
            unpacked_step: Delay::new(Unpack::LATENCY),
            unpacked_row: defaults(geometry.depth),
            unpacked_weights: defaults(geometry.depth),
            columns: (0..geometry.columns).map(|_| Column::new(geometry)).collect(),
            ..Self::default()
        }
    }
}

impl Logic for FloatArray {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, unpacked_step);
        self.unpacked_step.d.next = self.step.val();
        for i in 0..self.row.len() {
            self.unpacked_row[2 * i].word.next = self.row[i].val().get_bits::<32>(0);
            self.unpacked_row[2 * i + 1].word.next = self.row[i].val().get_bits::<32>(32);
            self.unpacked_weights[2 * i].word.next = self.weights[i].val().get_bits::<32>(0);
            self.unpacked_weights[2 * i + 1].word.next = self.weights[i].val().get_bits::<32>(32);
        }

        self.columns[0].next_step.next = self.unpacked_step.q.val();
        for k in 0..self.unpacked_row.len() {
            self.unpacked_row[k].clock.next = self.clock.val();
            self.unpacked_weights[k].clock.next = self.clock.val();
            self.columns[0].next_row[k].next = self.unpacked_row[k].operand.val();
        }
        for n in 1..self.columns.len() {
            self.columns[n].next_step.next = self.columns[n - 1].step.val();
            for k in 0..self.unpacked_row.len() {
                self.columns[n].next_row[k].next = self.columns[n - 1].row[k].val();
            }
        }

        for n in 0..self.columns.len() {
            self.columns[n].clock.next = self.clock.val();
            self.outcomes[n].next = self.columns[n].outcome.val();
            for k in 0..self.unpacked_weights.len() {
                self.columns[n].next_weights[k].next = self.unpacked_weights[k].operand.val();
            }
        }
    }
}
