//! A whole design, elaborated and checked.

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::{Error, Problem};
use crate::module::{Module, Role};
use crate::netlist::{Fault, Netlist};
use crate::prelude::Block;
use crate::{elaborate, verilog};

/// Which way a port carries its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Into the block.
    Input,
    /// Out of the block.
    Output,
}

/// A port of the top block, or one field of it if it is a bundle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    /// Field names joined by `_`, with indices glued on: `m_axi_mem0_awaddr`.
    pub name: String,
    /// From 1 to 64 bits.
    pub width: u32,
    /// In or out.
    pub direction: Direction,
}

/// A design that means the same in Rust, in the simulator and in Verilog.
#[derive(Clone, Debug)]
pub struct Circuit {
    name: String,
    /// Every module comes after those that it instantiates, so the top is last.
    modules: Vec<Module>,
    ports: Vec<Port>,
    faults: Vec<Fault>,
    netlist: Arc<Netlist>,
}

impl Circuit {
    /// Reads and checks the kernels of `top` and of every block in it.
    pub fn elaborate(name: &str, top: &(impl Block + ?Sized)) -> Result<Self, Error> {
        let modules = elaborate::modules(name, top)?;
        let mut names = HashSet::new();
        let mut ports = Vec::new();
        for leaf in modules[modules.len() - 1].ports() {
            if !names.insert(&leaf.name) {
                let problem = Problem::DuplicatePort(leaf.name.clone());
                return Err(Error { instance: name.into(), problem });
            }
            let direction =
                if leaf.role == Role::Input { Direction::Input } else { Direction::Output };
            ports.push(Port { name: leaf.name.clone(), width: leaf.width, direction });
        }
        let netlist = Netlist::flatten(name, &modules, &[])?.into();
        Ok(Self { name: name.into(), modules, ports, faults: Vec::new(), netlist })
    }

    /// The name of the top module, and the prefix of all others.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The top block's ports, in the order of their declaration.
    pub fn ports(&self) -> &[Port] {
        &self.ports
    }

    /// The design without its hierarchy, for simulation.
    pub fn netlist(&self) -> &Arc<Netlist> {
        &self.netlist
    }

    /// The design as one self-contained file of Verilog-2001.
    pub fn verilog(&self) -> String {
        self.verilog_with_attributes(|_| None)
    }

    /// Like [`verilog`](Self::verilog), with `(* attribute *)` before the ports that are given one.
    pub fn verilog_with_attributes(&self, attribute: impl Fn(&Port) -> Option<String>) -> String {
        let attributes: Vec<_> = self.ports.iter().map(attribute).collect();
        verilog::print(&self.name, &self.modules, &attributes)
    }

    /// Breaks the simulated design, to show that a test notices: the bits set in `flipped` are
    /// inverted on `port` of a block or register, given by a path such as `unit.stage.sum.q`.
    pub fn with_fault(mut self, port: &str, flipped: u64) -> Result<Self, Error> {
        self.faults.push(Fault { port: port.into(), flipped });
        self.netlist = Netlist::flatten(&self.name, &self.modules, &self.faults)?.into();
        Ok(self)
    }
}
