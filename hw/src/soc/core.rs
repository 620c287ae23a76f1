//! The top of a design.

use ferrogate_hdl::prelude::ast::VerilogStatement;
use ferrogate_hdl::prelude::*;
use ferrogate_spec::design::{self, Design};

use super::leds::Leds;
use crate::axi::{Gp0Bridge, GpSlave, HpMaster, HpPort, LiteMaster, ReadMaster, WriteMaster};
use crate::shell::Shell;

/// Joins engine `engine` of a unit to client `client` of a port.
#[derive(Clone, Copy)]
struct Route {
    unit: usize,
    engine: usize,
    port: usize,
    client: usize,
}

/// The units, the GP0 bridge to their registers, and the HP ports for their DMA. No output depends
/// on an input within a cycle.
#[derive(LogicBlock, Default)]
pub struct Core {
    aclk: Signal<In, bool>,
    /// Active low; need not be synchronous.
    aresetn: Signal<In, bool>,
    s_axi: GpSlave,
    m_axi_mem: Vec<HpMaster>,
    /// One level-sensitive line per unit.
    irq: Signal<Out, U<16>>,
    /// One bit per unit. While none is set, no burst is under way.
    busy: Signal<Out, U<16>>,
    leds: Signal<Out, U<8>>,
    clock: Signal<Local, Clock>,
    released: Reg<U<2>>,
    bridge: Gp0Bridge,
    units: Vec<Shell>,
    ports: Vec<HpPort>,
    lights: Leds,
    interrupts: StateReg<U<16>>,
    busy_units: StateReg<U<16>>,
    unit_bit: Signal<Local, U<16>>,
    interrupting: Signal<Local, U<16>>,
    working: Signal<Local, U<16>>,
    _reads: Vec<Route>,
    _writes: Vec<Route>,
}

impl Core {
    pub fn new(design: &Design, units: Vec<Shell>) -> Self {
        let engines = design.engines();
        let reads = routes(design, engines.iter().map(|unit| &unit.readers));
        let writes = routes(design, engines.iter().map(|unit| &unit.writers));
        let port = |port| HpPort::new(clients(&reads, port), clients(&writes, port));
        let ports: Vec<_> = (0..design.ports().len()).map(port).collect();
        Self {
            m_axi_mem: defaults(ports.len()),
            bridge: Gp0Bridge::new(units.len()),
            units,
            ports,
            _reads: reads,
            _writes: writes,
            ..Self::default()
        }
    }

    /// All but the routes, whose look-ups a kernel cannot express. This also defines `Self::hdl`.
    #[hdl_gen]
    fn wire(&mut self) {
        self.clock.next.tick = self.aclk.val();
        self.clock.next.enable = true;
        self.clock.next.reset = !self.released.q.val().get_bit(1);
        clock!(self, clock, released, bridge, lights, interrupts, busy_units);
        self.released.d.next = self.released.q.val() << 1 | bits::<2>(self.aresetn.val());

        GpSlave::link(&mut self.s_axi, &mut self.bridge.axi);
        for i in 0..self.ports.len() {
            self.ports[i].clock.next = self.clock.val();
            HpMaster::link(&mut self.m_axi_mem[i], &mut self.ports[i].axi);
        }

        self.unit_bit.next = 1.into();
        self.interrupting.next = 0.into();
        self.working.next = 0.into();
        self.lights.fault.next = false;
        for i in 0..self.units.len() {
            self.units[i].clock.next = self.clock.val();
            LiteMaster::join(&mut self.bridge.units[i], &mut self.units[i].registers);
            if self.units[i].interrupt.val() {
                self.interrupting.next = self.interrupting.val() | self.unit_bit.val();
            }
            if self.units[i].busy.val() {
                self.working.next = self.working.val() | self.unit_bit.val();
            }
            if self.units[i].faulted.val() {
                self.lights.fault.next = true;
            }
            self.unit_bit.next = self.unit_bit.val() << 1;
        }
        // Registered, because the interrupt controller is on another clock and would see a glitch.
        self.interrupts.d.next = self.interrupting.val();
        self.irq.next = self.interrupts.q.val();
        self.busy_units.d.next = self.working.val();
        self.busy.next = self.busy_units.q.val();
        self.lights.busy.next = self.busy.val();
        self.leds.next = self.lights.leds.val();
    }
}

impl Logic for Core {
    fn update(&mut self) {
        self.wire();
        for &Route { unit, engine, port, client } in &self._reads {
            self.units[unit].reads[engine].join(&mut self.ports[port].readers[client]);
        }
        for &Route { unit, engine, port, client } in &self._writes {
            self.units[unit].writes[engine].join(&mut self.ports[port].writers[client]);
        }
    }

    fn hdl(&self) -> Verilog {
        let Verilog::Combinatorial(mut statements) = Self::hdl(self) else {
            unreachable!("`#[hdl_gen]` makes a kernel")
        };
        for Route { unit, engine, port, client } in &self._reads {
            let engine = format!("units[{unit}]$reads[{engine}]");
            let client = format!("ports[{port}]$readers[{client}]");
            statements.push(VerilogStatement::Link(ReadMaster::join_hdl("", &engine, &client)));
        }
        for Route { unit, engine, port, client } in &self._writes {
            let engine = format!("units[{unit}]$writes[{engine}]");
            let client = format!("ports[{port}]$writers[{client}]");
            statements.push(VerilogStatement::Link(WriteMaster::join_hdl("", &engine, &client)));
        }
        Verilog::Combinatorial(statements)
    }
}

/// Numbers the ports that each of the `units` has for its engines, and each port's clients.
fn routes<'a>(design: &Design, units: impl Iterator<Item = &'a Vec<design::HpPort>>) -> Vec<Route> {
    let (all_ports, mut routes) = (design.ports(), Vec::new());
    for (unit, ports) in units.enumerate() {
        for (engine, port) in ports.iter().enumerate() {
            let port = all_ports.partition_point(|earlier| earlier < port);
            routes.push(Route { unit, engine, port, client: clients(&routes, port) });
        }
    }
    routes
}

fn clients(routes: &[Route], port: usize) -> usize {
    routes.iter().filter(|route| route.port == port).count()
}
