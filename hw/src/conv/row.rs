//! One row of the mask.

use ferrogate_hdl::prelude::*;

use super::raster::{Place, RowFlags};
use super::tap::{Colour, Sums, Tap, Weight};
use crate::dma::Beat;

/// Adds one row's share to the results for both pixels of a beat.
///
/// Latency: `side` cycles from `partials`, and [`Self::LEAD`] more from `beat` and `place`.
#[derive(LogicBlock, Default)]
pub struct MaskRow {
    pub clock: Signal<In, Clock>,
    /// From left to right.
    pub weights: Vec<Signal<In, Weight>>,
    pub beat: Signal<In, Beat>,
    pub place: Signal<In, Place>,
    pub partials: [Signal<In, Sums>; 2],
    pub totals: [Signal<Out, Sums>; 2],
    window: Window,
    /// The taps of the beat's first pixel.
    even: Vec<Tap>,
    /// Those of its second.
    odd: Vec<Tap>,
    /// The rows that must each continue a frame for this one to be in the middle row's frame.
    between: Constant<RowFlags>,
}

impl MaskRow {
    /// Through the window, and a tap's operand and product registers.
    pub const LEAD: usize = 4;

    /// The row that is `level` above the bottom of a mask with that `side`.
    pub fn new(side: usize, level: usize) -> Self {
        let taps = || (0..side).map(Tap::new).collect();
        Self {
            weights: defaults(side),
            window: Window { colours: defaults(side + 1), ..Window::default() },
            even: taps(),
            odd: taps(),
            between: constant(usize::abs_diff(1 << level, 1 << (side / 2))),
            ..Self::default()
        }
    }
}

impl Logic for MaskRow {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, window);
        // Above and below its frame, the mask sees zeros.
        self.window.closes_row.next = self.place.val().closes_row;
        self.window.beat.next = self.beat.val();
        if (self.between.val() & !self.place.val().continuing).any() {
            self.window.beat.next = 0.into();
        }

        self.totals[0].next = self.partials[0].val();
        self.totals[1].next = self.partials[1].val();
        for i in 0..self.weights.len() {
            self.even[i].clock.next = self.clock.val();
            self.even[i].weight.next = self.weights[i].val();
            self.even[i].colour.next = self.window.colours[i].val();
            self.even[i].partial.next = self.totals[0].val();
            self.totals[0].next = self.even[i].total.val();

            self.odd[i].clock.next = self.clock.val();
            self.odd[i].weight.next = self.weights[i].val();
            self.odd[i].colour.next = self.window.colours[i + 1].val();
            self.odd[i].partial.next = self.totals[1].val();
            self.totals[1].next = self.odd[i].total.val();
        }
    }
}

/// A beat's two pixels with their neighbours, which are zero beyond the ends of the row. A row of
/// odd width needs no care, because its load has padded it with a zero. Latency: two cycles.
#[derive(LogicBlock, Default)]
struct Window {
    clock: Signal<In, Clock>,
    beat: Signal<In, Beat>,
    closes_row: Signal<In, bool>,
    /// Four or six, from left to right.
    colours: Vec<Signal<Out, Colour>>,
    right: Reg<Beat>,
    middle: Reg<Beat>,
    left: Reg<Beat>,
    right_closes: Reg<bool>,
    middle_closes: Reg<bool>,
    beats: [Signal<Local, Beat>; 3],
    pixels: [Signal<Local, Colour>; 6],
}

impl Logic for Window {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, right, middle, left, right_closes, middle_closes);
        self.right.d.next = self.beat.val();
        self.middle.d.next = self.right.q.val();
        self.left.d.next = self.middle.q.val();
        self.right_closes.d.next = self.closes_row.val();
        self.middle_closes.d.next = self.right_closes.q.val();

        self.beats[0].next = self.left.q.val();
        self.beats[1].next = self.middle.q.val();
        self.beats[2].next = self.right.q.val();
        if self.middle_closes.q.val() {
            self.beats[2].next = 0.into();
            self.left.d.next = 0.into();
        }

        for i in 0..self.beats.len() {
            self.pixels[2 * i].next = self.beats[i].val().get_bits::<24>(0);
            self.pixels[2 * i + 1].next = self.beats[i].val().get_bits::<24>(32);
        }
        for i in 0..self.colours.len() {
            self.colours[i].next = self.pixels[i + 3 - self.colours.len() / 2].val();
        }
    }
}
