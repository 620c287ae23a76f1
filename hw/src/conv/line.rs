//! What lies between two rows of the mask.

use ferrogate_hdl::prelude::*;
use ferrogate_spec::kernels::conv::MAX_WIDTH;

use super::raster::{Column, Place};
use crate::dma::Beat;

/// Gives the beat above the one that it takes, and the same place.
#[derive(LogicBlock, Default)]
pub struct LineBuffer {
    pub clock: Signal<In, Clock>,
    /// Any count that repeats with the rows. It need not be this beat's own column.
    pub column: Signal<In, Column>,
    pub beat: Signal<In, Beat>,
    pub place: Signal<In, Place>,
    pub beat_above: Signal<Out, Beat>,
    pub late_place: Signal<Out, Place>,
    line: Ram<Beat>,
    beats: Delay<Beat>,
    places: Delay<Place>,
}

impl LineBuffer {
    /// A buffer with a `latency` of at least two cycles.
    pub fn new(latency: usize) -> Self {
        Self {
            line: Ram::new((MAX_WIDTH / 2).next_power_of_two()),
            beats: Delay::new(latency - 1),
            places: Delay::new(latency),
            ..Self::default()
        }
    }
}

impl Logic for LineBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, line, beats, places);
        // Each beat replaces the one that was written a row ago.
        self.line.read_enable.next = true;
        self.line.read_address.next = bits::<16>(self.column.val());
        self.line.write_enable.next = true;
        self.line.write_address.next = bits::<16>(self.column.val());
        self.line.write_data.next = self.beat.val();

        self.beats.d.next = self.line.read_data.val();
        self.beat_above.next = self.beats.q.val();
        self.places.d.next = self.place.val();
        self.late_place.next = self.places.q.val();
    }
}
