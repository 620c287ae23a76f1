//! Between beats and the elements of a step.
//!
//! A row need not be a multiple of the lanes, so after a short step the elements of the next may
//! straddle two beats. With one lane they never do, and that logic is left out.

use ferrogate_hw::prelude::*;

use crate::raster::{Count, Step};

bundle! {
    /// How elements lie in a beat.
    struct Packing {
        /// The base-2 logarithm of an element's bits.
        log_bits: U<3>,
        per_beat: Count,
        straddles: bool,
    }
}

impl Packing {
    fn new(bits: u32, lanes: usize) -> Constant<Self> {
        let (log_bits, per_beat) = (bits.ilog2() as usize, Beat::BITS / bits as usize);
        Constant::new(Self {
            log_bits: log_bits.into(),
            per_beat: per_beat.into(),
            straddles: lanes > 1,
        })
    }
}

/// Gives the elements that each step asks for, in the same cycle.
#[derive(LogicBlock, Default)]
pub struct Splitter {
    /// A reset drops the beat in hand.
    pub clock: Signal<In, Clock>,
    pub inlet: Receiver<Beat>,
    pub step: Signal<In, Step>,
    /// The step's elements are in the low bits of `elements`.
    pub available: Signal<Out, bool>,
    pub elements: Signal<Out, Beat>,
    /// Moves past them. At the end of a task, the rest of the beat is dropped.
    pub taken: Signal<In, bool>,
    held: Reg<Beat>,
    /// The elements of `held` that are gone, or 0 if all are.
    used: StateReg<Count>,
    packing: Constant<Packing>,
    end: Signal<Local, Count>,
    offset: Signal<Local, U<6>>,
    needs_beat: Signal<Local, bool>,
}

impl Splitter {
    pub fn new(bits: u32, lanes: usize) -> Self {
        Self { packing: Packing::new(bits, lanes), ..Self::default() }
    }
}

impl Logic for Splitter {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, held, used);
        self.end.next = self.used.q.val() + self.step.val().count;
        self.needs_beat.next = self.step.val().inside
            && (self.used.q.val() == 0
                || (self.packing.val().straddles && self.end.val() > self.packing.val().per_beat));
        self.available.next = self.inlet.valid.val() || !self.needs_beat.val();
        self.inlet.ready.next = self.taken.val() && self.needs_beat.val();

        self.offset.next = bits::<6>(self.used.q.val()) << self.packing.val().log_bits;
        self.elements.next = if self.offset.val() == 0 {
            self.inlet.data.val()
        } else if self.packing.val().straddles {
            (self.held.q.val() >> self.offset.val()) | (self.inlet.data.val() << -self.offset.val())
        } else {
            self.held.q.val() >> self.offset.val()
        };

        if self.inlet.ready.val() {
            self.held.d.next = self.inlet.data.val();
        }
        if self.taken.val() && self.step.val().closes_task {
            self.used.d.next = 0.into();
        } else if self.taken.val() && self.step.val().inside {
            self.used.d.next = self.end.val() & (self.packing.val().per_beat - 1);
        }
    }
}

/// Packs results into beats. Latency: one cycle, and one more for a task that ends in a straddle.
#[derive(LogicBlock, Default)]
pub struct Joiner {
    /// A reset drops the beat in hand.
    pub clock: Signal<In, Clock>,
    /// It can take a push. This depends on no input.
    pub has_room: Signal<Out, bool>,
    pub push: Signal<In, bool>,
    /// Zero above the first `count`, unless that is 0.
    pub elements: Signal<In, Beat>,
    pub count: Signal<In, Count>,
    /// These end their task, so the beat leaves even if it is not full.
    pub last: Signal<In, bool>,
    pub outlet: Sender<Beat>,
    /// Zero above the first `filled` elements.
    partial: StateReg<Beat>,
    filled: StateReg<Count>,
    /// `partial` holds the end of a task, and has yet to leave.
    flushing: StateReg<bool>,
    buffer: SkidBuffer<Beat>,
    packing: Constant<Packing>,
    end: Signal<Local, Count>,
    offset: Signal<Local, U<6>>,
    merged: Signal<Local, Beat>,
    arrives: Signal<Local, bool>,
    leaves: Signal<Local, bool>,
    overflows: Signal<Local, bool>,
}

impl Joiner {
    pub fn new(bits: u32, lanes: usize) -> Self {
        Self { packing: Packing::new(bits, lanes), ..Self::default() }
    }
}

impl Logic for Joiner {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, buffer);
        dff_setup!(self, clock, partial, filled, flushing);
        Sender::<Beat>::link(&mut self.outlet, &mut self.buffer.outlet);
        self.has_room.next = self.buffer.inlet.ready.val() && !self.flushing.q.val();

        self.end.next = self.filled.q.val() + self.count.val();
        self.offset.next = bits::<6>(self.filled.q.val()) << self.packing.val().log_bits;
        self.merged.next = self.partial.q.val() | (self.elements.val() << self.offset.val());
        self.arrives.next = self.push.val() && self.count.val().any();
        self.leaves.next = self.last.val() || self.end.val() >= self.packing.val().per_beat;
        self.overflows.next =
            self.packing.val().straddles && self.end.val() > self.packing.val().per_beat;

        self.buffer.inlet.valid.next =
            self.flushing.q.val() || (self.arrives.val() && self.leaves.val());
        self.buffer.inlet.data.next = self.merged.val();
        if self.packing.val().straddles && self.flushing.q.val() {
            self.buffer.inlet.data.next = self.partial.q.val();
            if self.buffer.inlet.ready.val() {
                self.partial.d.next = 0.into();
                self.flushing.d.next = false;
            }
        }

        if self.arrives.val() {
            self.flushing.d.next = self.last.val() && self.overflows.val();
            self.filled.d.next = if self.last.val() {
                0.into()
            } else {
                self.end.val() & (self.packing.val().per_beat - 1)
            };
            self.partial.d.next = if self.overflows.val() {
                self.elements.val() >> -self.offset.val()
            } else if self.leaves.val() {
                0.into()
            } else {
                self.merged.val()
            };
        }
    }
}
