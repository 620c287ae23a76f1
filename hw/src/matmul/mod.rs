//! Tiled matrix products on a weight-stationary array. `docs/matmul.md` draws the whole.
//!
//! A *tile* is the part of C that is held on chip. Its sum along K is taken in *slabs* as deep as
//! the array, and a slab in *blocks* as wide as the array. In one *pass*, a block of B stands in
//! the array as its *weights* while the tile's rows of A stream by, one *step* per clock.

mod array;
mod bank;
mod column;
mod drain;
mod float;
mod geometry;
mod integer;
mod loader;
mod panel;
mod problem;
mod sequencer;
mod tree;
mod walker;

use ferrogate_hdl::prelude::*;
use ferrogate_spec::design::Unit;
use ferrogate_spec::kernel::Setting;
use ferrogate_spec::kernels::matmul::DTYPE;

use crate::shell::{Datapath, Load, ShellPorts, Store};
use array::Array;
use drain::Drain;
use geometry::Geometry;
use loader::Loader;
use problem::Decoder;
use sequencer::Sequencer;
use walker::Walker;

/// The datapath of a matmul unit.
pub fn build(unit: &Unit) -> Box<dyn Datapath> {
    let geometry = Geometry::of(unit);
    let float = unit.setting(&DTYPE) == Setting::Name("f32");
    Box::new(Matmul {
        shell: ShellPorts::new(unit),
        decoder: Decoder::new(float),
        walker: Walker::new(geometry),
        a_loader: Loader::new(),
        b_loader: Loader::new(),
        sequencer: Sequencer::new(geometry),
        array: if float { Array::float(geometry) } else { Array::integer(geometry) },
        drains: [false, true].map(|odd_rows| Drain::new(geometry, odd_rows)),
        ..Matmul::default()
    })
}

/// C = A·B. One reader fetches A and the other B, up to three slabs ahead of the array, while two
/// writers store the tile before.
#[derive(LogicBlock, Default)]
struct Matmul {
    shell: ShellPorts,
    decoder: Decoder,
    walker: Walker,
    a_loader: Loader,
    b_loader: Loader,
    sequencer: Sequencer,
    array: Array,
    drains: [Drain; 2],
    ordered: Signal<Local, bool>,
    drained: Signal<Local, bool>,
}

crate::datapath!(Matmul);

impl Logic for Matmul {
    #[hdl_gen]
    fn update(&mut self) {
        self.decoder.clock.next = self.shell.clock.val();
        self.walker.clock.next = self.shell.clock.val();
        self.a_loader.clock.next = self.shell.clock.val();
        self.b_loader.clock.next = self.shell.clock.val();
        self.sequencer.clock.next = self.shell.clock.val();
        self.array.clock.next = self.shell.clock.val();

        // Plan.
        for i in 0..self.shell.arguments.len() {
            self.decoder.arguments[i].next = self.shell.arguments[i].val();
        }
        self.shell.refused.next = self.decoder.refused.val();
        self.walker.problem.next = self.decoder.problem.val();
        self.walker.slabs.ready.next = self.sequencer.tasks.ready.val();
        self.sequencer.tasks.valid.next = self.walker.slabs.valid.val();
        self.sequencer.tasks.data.next = self.walker.slabs.data.val().task;
        self.ordered.next = self.walker.slabs.valid.val() && self.sequencer.tasks.ready.val();

        // Load.
        self.a_loader.stride.next = self.decoder.problem.val().a_stride;
        self.a_loader.order.next = self.ordered.val();
        self.a_loader.patch.next = self.walker.slabs.data.val().a;
        Load::link(&mut self.shell.loads[0], &mut self.a_loader.reader);
        self.b_loader.stride.next = self.decoder.problem.val().b_stride;
        self.b_loader.order.next = self.ordered.val();
        self.b_loader.patch.next = self.walker.slabs.data.val().b;
        Load::link(&mut self.shell.loads[1], &mut self.b_loader.reader);

        // Compute.
        self.sequencer.a_loaded.next = self.a_loader.loaded.val();
        self.sequencer.b_loaded.next = self.b_loader.loaded.val();
        self.array.complex.next = self.decoder.problem.val().complex;
        self.array.a.next = self.a_loader.arrival.val();
        self.array.b.next = self.b_loader.arrival.val();
        self.array.step.next = self.sequencer.step.val();
        self.array.tile_ends.next = self.sequencer.tile_ends.val();

        // Store.
        self.drained.next = self.drains[0].idle.val() && self.drains[1].idle.val();
        self.sequencer.tiles.ready.next = self.drained.val();
        for i in 0..2 {
            self.drains[i].clock.next = self.shell.clock.val();
            self.drains[i].stride.next = self.decoder.problem.val().c_stride;
            self.drains[i].claim.next = self.sequencer.tiles.valid.val() && self.drained.val();
            self.drains[i].tile.next = self.sequencer.tiles.data.val();
            self.drains[i].filled.next = self.array.tile_done.val();
            for n in 0..self.array.outcomes.len() {
                self.drains[i].outcomes[n].next = self.array.outcomes[n].val();
            }
        }
        Store::link(&mut self.shell.stores[0], &mut self.drains[0].writer);
        Store::link(&mut self.shell.stores[1], &mut self.drains[1].writer);
        self.shell.finished.next = self.sequencer.ending.val() && self.drained.val();
    }
}
