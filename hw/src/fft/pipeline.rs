//! From bit-reversed floats to transformed floats in natural order.

use ferrogate_hdl::prelude::*;

use super::butterfly::CrossButterfly;
use super::convert::{Dequantiser, Quantiser, Scale};
use super::frame_buffer::FrameStep;
use super::lane::Lane;
use super::sample::{Settings, Slot, Step};
use crate::dma::Beat;
use crate::float::{ComplexFloat, Exponent};
use crate::stream::{Fifo, Validity};

/// More frames than fit in the pipeline, even of the shortest.
const FRAMES_UNDER_WAY: usize = 32;

/// The transform itself, which never waits: its clock is disabled instead.
///
/// The inverse is the forward transform between two conjugations, with its 1/N in the exponent.
/// Latency: a frame's clocks, plus 30 to 70.
#[derive(LogicBlock, Default)]
pub struct Pipeline {
    pub clock: Signal<In, Clock>,
    pub plan: Signal<In, Settings>,
    pub step: Signal<In, FrameStep>,
    pub inputs: Vec<Signal<In, ComplexFloat>>,
    pub output_valid: Signal<Out, bool>,
    pub outputs: Vec<Signal<Out, Beat>>,
    quantisers: Vec<Quantiser>,
    quantised: Validity<{ Quantiser::LATENCY }>,
    /// Present if there are two lanes.
    cross: Vec<CrossButterfly>,
    lanes: Vec<Lane>,
    scales: Scales,
    dequantisers: Vec<Dequantiser>,
    dequantised: Validity<{ Dequantiser::LATENCY }>,
    slot: Signal<Local, Slot>,
    scale: Signal<Local, Scale>,
}

impl Pipeline {
    pub fn new(lanes: usize, max_points: usize) -> Self {
        assert!(matches!(lanes, 1 | 2), "an FFT has one or two lanes");
        Self {
            inputs: defaults(lanes),
            outputs: defaults(lanes),
            quantisers: defaults(lanes),
            cross: defaults(lanes - 1),
            lanes: (0..lanes).map(|lane| Lane::new(lane, lanes, max_points)).collect(),
            scales: Scales { exponents: Fifo::new(FRAMES_UNDER_WAY), ..Scales::default() },
            dequantisers: defaults(lanes),
            ..Self::default()
        }
    }
}

impl Logic for Pipeline {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, quantised, scales, dequantised);
        self.quantised.entering.next = self.step.val().valid;
        self.slot.next.valid = self.quantised.leaving.val();
        for i in 0..self.lanes.len() {
            self.quantisers[i].clock.next = self.clock.val();
            self.quantisers[i].float.next = self.inputs[i].val();
            self.quantisers[i].frame_exponent.next = self.step.val().exponent;
            self.quantisers[i].conjugate.next = self.plan.val().inverse;
            self.slot.next.sample = self.quantisers[i].sample.val();

            self.lanes[i].clock.next = self.clock.val();
            self.lanes[i].plan.next = self.plan.val();
            self.lanes[i].inlet.next = self.slot.val();
            for cross in 0..self.cross.len() {
                self.cross[cross].clock.next = self.clock.val();
                self.cross[cross].inlets[i].next = self.slot.val();
                self.lanes[i].inlet.next = self.cross[cross].outlets[i].val();
            }
        }

        self.scales.plan.next = self.plan.val();
        self.scales.entering.next = self.step.val();
        self.scales.leaving.next = self.lanes[0].outlet.val().valid;
        self.dequantised.entering.next = self.lanes[0].outlet.val().valid;
        self.output_valid.next = self.dequantised.leaving.val();

        self.scale.next = self.scales.scale.val();
        for i in 0..self.lanes.len() {
            self.slot.next = self.lanes[i].outlet.val();
            self.dequantisers[i].clock.next = self.clock.val();
            self.dequantisers[i].sample.next = self.slot.val().sample;
            self.dequantisers[i].scale.next = self.scale.val();
            self.outputs[i].next = self.dequantisers[i].beat.val();
            // The second lane's positions have one more bit set.
            self.scale.next.negate = !self.scale.val().negate;
        }
    }
}

/// Carries each frame's exponent past the stages, and gives the first lane's [`Scale`].
#[derive(LogicBlock, Default)]
struct Scales {
    clock: Signal<In, Clock>,
    plan: Signal<In, Settings>,
    entering: Signal<In, FrameStep>,
    leaving: Signal<In, bool>,
    scale: Signal<Out, Scale>,
    exponents: Fifo<U<8>>,
    step: StateReg<Step>,
    gain: Reg<Exponent>,
    stages: Signal<Local, Exponent>,
}

impl Logic for Scales {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, exponents, gain);
        dff_setup!(self, clock, step);
        self.exponents.inlet.valid.next = self.entering.val().opens_frame;
        self.exponents.inlet.data.next = self.entering.val().exponent;
        self.exponents.outlet.ready.next =
            self.leaving.val() && self.step.q.val() == self.plan.val().last_step;
        if self.leaving.val() {
            self.step.d.next = (self.step.q.val() + 1) & self.plan.val().last_step;
        }

        // The frame's exponent went in at bit 30 and comes out at bit 33, and every pair of stages
        // but the first has divided by four.
        self.stages.next = signed_cast(bits::<11>(self.plan.val().log2_points));
        self.gain.d.next = ((self.stages.val() - 1) & -2) + 3;
        if self.plan.val().inverse {
            self.gain.d.next = (self.stages.val() & 1) + 1;
        }

        self.scale.next.exponent =
            signed_cast(bits::<11>(self.exponents.outlet.data.val())) + self.gain.q.val();
        self.scale.next.nan = self.exponents.outlet.data.val().all();
        // A sample changed sign in each stage where it was a difference.
        self.scale.next.negate = self.step.q.val().xor();
        self.scale.next.conjugate = self.plan.val().inverse;
    }
}
