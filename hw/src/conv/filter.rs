//! The whole mask, between streams.

use ferrogate_hdl::prelude::*;

use super::line::LineBuffer;
use super::raster::{Extent, Raster};
use super::row::MaskRow;
use super::tap::{Clamp, Sums, Weight};
use crate::dma::Beat;
use crate::stream::{Receiver, Sender, SkidBuffer};

/// Filters a stream of rows, one beat per clock. All of it stalls while a beat is missing or the
/// outlet is full, so it holds no bubbles and every delay in it is fixed.
///
/// Each row of the mask runs `side` cycles behind the one below, whose sums it continues. Latency:
/// `side / 2` rows of the frame, and `side`² + 6 cycles.
#[derive(LogicBlock, Default)]
pub struct Filter {
    /// A reset drops whatever is under way.
    pub clock: Signal<In, Clock>,
    pub extent: Signal<In, Extent>,
    /// Row by row, from the top left.
    pub weights: Vec<Signal<In, Weight>>,
    pub pixels: Receiver<Beat>,
    pub results: Sender<Beat>,
    advancing: Signal<Local, Clock>,
    fed: Signal<Local, bool>,
    raster: Raster,
    /// From the bottom up.
    rows: Vec<MaskRow>,
    lines: Vec<LineBuffer>,
    clamps: [Clamp; 2],
    alphas: Delay<Beat>,
    /// One bit per stage, set where the mask's middle row is one of the job's.
    occupied: StateReg<U<32>>,
    outlet: SkidBuffer<Beat>,
    half: Constant<Sums>,
    alpha_bits: Constant<Beat>,
    middle_row: Constant<U<2>>,
    last_stage: Constant<U<5>>,
}

impl Filter {
    pub fn new(side: usize) -> Self {
        let middle_row = side / 2;
        let clamped = MaskRow::LEAD + side * side + 1;
        Self {
            weights: defaults(side * side),
            rows: (0..side).map(|level| MaskRow::new(side, level)).collect(),
            lines: (1..side).map(|_| LineBuffer::new(side)).collect(),
            alphas: Delay::new(clamped - middle_row * side),
            half: Constant::new(Sums::half()),
            alpha_bits: Constant::new(U::wrapping(0xFF00_0000_FF00_0000)),
            middle_row: constant(middle_row),
            last_stage: constant(clamped - 1),
            ..Self::default()
        }
    }
}

impl Logic for Filter {
    #[hdl_gen]
    fn update(&mut self) {
        // Advance on each beat of the job, and freely after its last.
        self.pixels.ready.next = self.outlet.inlet.ready.val();
        self.fed.next = self.pixels.valid.val() || !self.raster.real.val().get_bit(0);
        self.advancing.next = self.clock.val();
        self.advancing.next.enable =
            self.clock.val().enable && self.fed.val() && self.outlet.inlet.ready.val();
        clock!(self, clock, outlet);
        clock!(self, advancing, raster, alphas, occupied);
        self.raster.extent.next = self.extent.val();
        self.occupied.d.next = self.occupied.q.val() << 1
            | bits::<32>(self.raster.real.val().get_bit(self.middle_row.val().index()));

        // Deal out the weights.
        for level in 0..self.rows.len() {
            self.rows[level].clock.next = self.advancing.val();
            for i in 0..self.rows.len() {
                self.rows[level].weights[i].next =
                    self.weights[(self.lines.len() - level) * self.rows.len() + i].val();
            }
        }

        // The bottom row gets the new beat, and each other row that of the line buffer below it.
        self.rows[0].beat.next = self.pixels.data.val();
        self.rows[0].place.next = self.raster.place.val();
        self.lines[0].beat.next = self.pixels.data.val();
        self.lines[0].place.next = self.raster.place.val();
        for i in 0..self.lines.len() {
            self.lines[i].clock.next = self.advancing.val();
            self.lines[i].column.next = self.raster.column.val();
            if i > 0 {
                self.lines[i].beat.next = self.lines[i - 1].beat_above.val();
                self.lines[i].place.next = self.lines[i - 1].late_place.val();
            }
            self.rows[i + 1].beat.next = self.lines[i].beat_above.val();
            self.rows[i + 1].place.next = self.lines[i].late_place.val();
        }

        // Each pixel's sums climb through the rows.
        for lane in 0..self.clamps.len() {
            self.rows[0].partials[lane].next = self.half.val();
            for i in 0..self.lines.len() {
                self.rows[i + 1].partials[lane].next = self.rows[i].totals[lane].val();
            }
            self.clamps[lane].clock.next = self.advancing.val();
            self.clamps[lane].sums.next = self.rows[self.lines.len()].totals[lane].val();
        }

        // Hand on the colours, with the middle row's alphas.
        self.alphas.d.next = self.lines[self.lines.len() / 2 - 1].beat_above.val();
        self.outlet.inlet.data.next = (self.alphas.q.val() & self.alpha_bits.val())
            | bits::<64>(self.clamps[0].colour.val())
            | bits::<64>(self.clamps[1].colour.val()) << 32;
        self.outlet.inlet.valid.next =
            self.fed.val() && self.occupied.q.val().get_bit(self.last_stage.val().index());
        Sender::<Beat>::link(&mut self.results, &mut self.outlet.outlet);
    }
}
