//! Follows the incoming beats through their rows and frames.

use ferrogate_hdl::prelude::*;

/// A beat's position in its row. A beat holds two pixels.
pub type Column = U<10>;

/// One bit for each row under the mask, from the bottom one up.
pub type RowFlags = U<5>;

bundle! {
    /// The size of a job, with everything counted from zero.
    pub struct Extent { pub last_column: Column, pub last_row: U<32>, pub last_frame: U<32> }
}

bundle! {
    /// Where the mask stands when its bottom row is on some beat.
    pub struct Place {
        /// The beat is the last of its row.
        pub closes_row: bool,
        /// Set for each row that is in the same frame as the row above it.
        pub continuing: RowFlags,
    }
}

/// Steps through one beat in each enabled cycle. Past the job's last beat it goes on through rows
/// that do not exist, which push the real ones through the line buffers.
#[derive(LogicBlock, Default)]
pub struct Raster {
    /// A reset returns it to the first beat.
    pub clock: Signal<In, Clock>,
    pub extent: Signal<In, Extent>,
    pub column: Signal<Out, Column>,
    pub place: Signal<Out, Place>,
    /// Set for each row that belongs to the job.
    pub real: Signal<Out, RowFlags>,
    x: StateReg<Column>,
    y: StateReg<U<32>>,
    frame: StateReg<U<32>>,
    exhausted: StateReg<bool>,
    continuing: StateReg<RowFlags>,
    real_above: StateReg<RowFlags>,
    closes_frame: Signal<Local, bool>,
}

impl Logic for Raster {
    #[hdl_gen]
    fn update(&mut self) {
        dff_setup!(self, clock, x, y, frame, exhausted, continuing, real_above);
        self.column.next = self.x.q.val();
        self.place.next.closes_row = self.x.q.val() == self.extent.val().last_column;
        self.place.next.continuing = self.continuing.q.val();
        self.real.next = self.real_above.q.val() | bits::<5>(!self.exhausted.q.val());
        self.closes_frame.next = self.y.q.val() == self.extent.val().last_row;

        self.x.d.next = self.x.q.val() + 1;
        if self.place.val().closes_row {
            self.x.d.next = 0.into();
            self.y.d.next = self.y.q.val() + 1;
            self.real_above.d.next = self.real.val() << 1;
            self.continuing.d.next =
                self.continuing.q.val() << 1 | bits::<5>(!self.closes_frame.val());
            if self.closes_frame.val() {
                self.y.d.next = 0.into();
                self.frame.d.next = self.frame.q.val() + 1;
                self.exhausted.d.next =
                    self.exhausted.q.val() || self.frame.q.val() == self.extent.val().last_frame;
            }
        }
    }
}
