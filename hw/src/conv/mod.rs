//! The convolution accelerator: RGBA8 frames through a 3×3 or 5×5 mask, two pixels per clock.
//!
//! ```text
//! load ─► beats ─┬─► line buffer ─┬─► line buffer ─┐
//!                ▼                ▼                ▼
//!   half ─► bottom row ───► middle row ─────► top row ─► clamp ─► store
//! ```
//!
//! Rows and frames follow each other with no gap. Borders are made by hiding what the mask must not
//! see, so each pixel is read once, and only the end of a job has to wait for the line buffers.

mod filter;
mod line;
mod raster;
mod row;
mod tap;

use ferrogate_hdl::prelude::*;
use ferrogate_spec::design::Unit;
use ferrogate_spec::kernels::conv::{self, MAX_WIDTH, SIDE};

use self::filter::Filter;
use self::raster::Extent;
use crate::dma::{Beat, Region, Series};
use crate::shell::{Datapath, Job, ShellPorts};
use crate::stream::{Receiver, Sender};

/// The datapath of a convolution unit.
pub fn build(unit: &Unit) -> Box<dyn Datapath> {
    Box::new(Conv {
        shell: ShellPorts::new(unit),
        filter: Filter::new(unit.number(&SIDE)),
        max_width: constant(MAX_WIDTH),
        ..Conv::default()
    })
}

/// Loads frames, filters them and stores them. It refuses a job that is empty or too wide.
#[derive(LogicBlock, Default)]
struct Conv {
    shell: ShellPorts,
    clock: Signal<Local, Clock>,
    job: Job<conv::Job<Signal<Out, U<32>>>>,
    refused: Reg<bool>,
    extent: Reg<Extent>,
    width: Signal<Local, U<11>>,
    frame: Signal<Local, Region>,
    source: Series,
    destination: Series,
    filter: Filter,
    max_width: Constant<U<32>>,
}

crate::datapath!(Conv);

impl Logic for Conv {
    #[hdl_gen]
    fn update(&mut self) {
        self.clock.next = self.shell.clock.val();
        clock!(self, clock, refused, extent, source, destination, filter);
        for i in 0..self.job.words.len() {
            self.job.words[i].next = self.shell.arguments[i].val();
        }

        // Accept or refuse the job.
        self.refused.d.next = self.job.width.val() == 0
            || self.job.width.val() > self.max_width.val()
            || self.job.height.val() == 0
            || self.job.frames.val() == 0;
        self.shell.refused.next = self.refused.q.val();

        // Name each frame, to be read and to be written. Its address comes in as the offset.
        self.width.next = bits::<11>(self.job.width.val());
        self.frame.next.address = 0.into();
        self.frame.next.words = bits::<30>(self.width.val());
        self.frame.next.stride = bits::<32>(self.width.val()) << 2;
        self.frame.next.rows = self.job.height.val();
        self.source.first.next = self.frame.val();
        self.source.offset.next = self.job.source.val();
        self.source.step.next = self.job.source_stride.val();
        self.source.count.next = self.job.frames.val();
        Sender::<Region>::link(&mut self.shell.loads[0].regions, &mut self.source.regions);
        self.destination.first.next = self.frame.val();
        self.destination.offset.next = self.job.destination.val();
        self.destination.step.next = self.job.destination_stride.val();
        self.destination.count.next = self.job.frames.val();
        Sender::<Region>::link(&mut self.shell.stores[0].regions, &mut self.destination.regions);
        self.shell.finished.next = self.source.finished.val() && self.destination.finished.val();

        // Filter them.
        self.extent.d.next.last_column = (self.width.val() - 1).get_bits::<10>(1);
        self.extent.d.next.last_row = self.job.height.val() - 1;
        self.extent.d.next.last_frame = self.job.frames.val() - 1;
        self.filter.extent.next = self.extent.q.val();
        for i in 0..self.filter.weights.len() {
            self.filter.weights[i].next =
                signed_cast(self.shell.arguments[i].val().get_bits::<24>(0));
        }
        Receiver::<Beat>::link(&mut self.shell.loads[0].beats, &mut self.filter.pixels);
        Sender::<Beat>::link(&mut self.shell.stores[0].beats, &mut self.filter.results);
    }
}
