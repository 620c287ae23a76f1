//! Keeping a value abreast of a pipeline.

use crate::prelude::*;

/// A [`Delay`] whose length is part of its type, so that a field can name the latency it matches.
#[derive(LogicBlock)]
pub struct Lag<T: Synth, const CYCLES: usize> {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// The value going in.
    pub d: Signal<In, T>,
    /// `d` as it was `CYCLES` enabled cycles ago.
    pub q: Signal<Out, T>,
    line: Delay<T>,
}

impl<T: Synth, const CYCLES: usize> Default for Lag<T, CYCLES> {
    fn default() -> Self {
        Self {
            clock: Signal::default(),
            d: Signal::default(),
            q: Signal::default(),
            line: Delay::new(CYCLES),
        }
    }
}

impl<T: Synth, const CYCLES: usize> Logic for Lag<T, CYCLES> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, line);
        self.line.d.next = self.d.val();
        self.q.next = self.line.q.val();
    }
}
