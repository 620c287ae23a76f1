//! The simplest address pattern.

use ferrogate_hdl::prelude::*;

use super::{Region, Series};
use crate::stream::Sender;

/// Names one stretch of memory, once per job. Its inputs must be steady from the last cycle of the
/// reset. The engine reports a stretch that is empty, or of 4 GiB or more, as a bad address.
#[derive(LogicBlock, Default)]
pub struct Span {
    /// Sets off when the reset ends.
    pub clock: Signal<In, Clock>,
    /// Where it starts, a multiple of 4.
    pub address: Signal<In, U<32>>,
    /// Its length in 32-bit words.
    pub words: Signal<In, U<32>>,
    /// To a load or a store.
    pub regions: Sender<Region>,
    /// The region has been taken.
    pub finished: Signal<Out, bool>,
    series: Series,
}

impl Logic for Span {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, series);
        self.series.first.next.address = self.address.val();
        self.series.first.next.words = bits::<30>(self.words.val());
        self.series.first.next.stride = 0.into();
        self.series.first.next.rows = bits::<32>(self.words.val() >> 30 == 0);
        self.series.offset.next = 0.into();
        self.series.step.next = 0.into();
        self.series.count.next = 1.into();
        Sender::<Region>::link(&mut self.regions, &mut self.series.regions);
        self.finished.next = self.series.finished.val();
    }
}
