//! The address map: one page of registers per unit.

use ferrogate_hdl::prelude::*;
use ferrogate_spec::registers::{MAX_UNITS, UNIT_SPAN};

use super::{LiteAddress, LiteMaster, LiteSlave, RegisterPort};

/// Which unit an address belongs to.
pub type Page = U<4>;

const _: () = assert!(1 << LiteAddress::BITS == UNIT_SPAN && 1 << Page::BITS == MAX_UNITS);

/// Connects the bus to the unit of the given page, which must not change during an access.
#[derive(LogicBlock, Default)]
pub struct Router {
    pub clock: Signal<In, Clock>,
    pub bus: LiteSlave,
    pub write_page: Signal<In, Page>,
    pub read_page: Signal<In, Page>,
    pub units: Vec<LiteMaster>,
    nobody: RegisterPort,
}

impl Router {
    pub fn new(units: usize) -> Self {
        Self { units: defaults(units), nobody: RegisterPort::unmapped(), ..Self::default() }
    }
}

impl Logic for Router {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, nobody);
        self.nobody.read_data.next = 0.into();
        LiteSlave::link(&mut self.bus, &mut self.nobody.bus);

        for i in 0..self.units.len() {
            self.units[i].aw.data.next = self.bus.aw.data.val();
            self.units[i].aw.valid.next = self.bus.aw.valid.val() && self.write_page.val() == i;
            self.units[i].w.data.next = self.bus.w.data.val();
            self.units[i].w.valid.next = self.bus.w.valid.val() && self.write_page.val() == i;
            self.units[i].b.ready.next = self.bus.b.ready.val();
            if self.write_page.val() == i {
                self.nobody.bus.aw.valid.next = false;
                self.nobody.bus.w.valid.next = false;
                self.bus.aw.ready.next = self.units[i].aw.ready.val();
                self.bus.w.ready.next = self.units[i].w.ready.val();
                self.bus.b.data.next = self.units[i].b.data.val();
                self.bus.b.valid.next = self.units[i].b.valid.val();
            }

            self.units[i].ar.data.next = self.bus.ar.data.val();
            self.units[i].ar.valid.next = self.bus.ar.valid.val() && self.read_page.val() == i;
            self.units[i].r.ready.next = self.bus.r.ready.val();
            if self.read_page.val() == i {
                self.nobody.bus.ar.valid.next = false;
                self.bus.ar.ready.next = self.units[i].ar.ready.val();
                self.bus.r.data.next = self.units[i].r.data.val();
                self.bus.r.valid.next = self.units[i].r.valid.val();
            }
        }
    }
}
