//! The devices that the overlay gives to UIO: one for each unit, and one for reserved memory.

use std::fs;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::PathBuf;

use ferrogate_spec::registers::{Register, Status, UNIT_SPAN};

use super::mapping::Mapping;
use super::system::{entries, read_number, read_text};
use super::{Problem, System};

/// A device-tree node of ours that UIO has bound.
#[derive(Debug)]
pub(super) struct Node {
    pub device: PathBuf,
    pub addresses: Range<u32>,
    /// The hash of the design whose overlay made it. Only units have one.
    pub design: Option<u32>,
}

impl Node {
    /// All of them, by address.
    pub fn all(system: &System) -> Result<Vec<Self>, Problem> {
        let mut nodes = Vec::new();
        for (name, folder) in entries(&system.path("sys/class/uio")) {
            if !read_text(&folder.join("name"))?.starts_with("ferrogate-") {
                continue;
            }
            let start = read_number(&folder.join("maps/map0/addr"))?;
            let size = read_number(&folder.join("maps/map0/size"))?;
            let hash = fs::read(folder.join("device/of_node/ferrogate,design-hash")).ok();
            nodes.push(Self {
                device: system.path("dev").join(name),
                addresses: start..start.saturating_add(size),
                design: hash.and_then(|cell| Some(u32::from_be_bytes(cell.try_into().ok()?))),
            });
        }
        nodes.sort_by_key(|node| node.addresses.start);
        Ok(nodes)
    }

    /// Those of the units, in the units' order.
    pub fn units(system: &System) -> Result<Vec<Self>, Problem> {
        Ok(Self::all(system)?.into_iter().filter(|node| node.design.is_some()).collect())
    }
}

/// A unit's registers and interrupt.
#[derive(Debug)]
pub(super) struct Port {
    pub registers: Mapping,
    /// How often the kernel has woken us for it.
    pub interrupts: u64,
}

impl Port {
    pub fn open(node: &Node) -> Result<Self, Problem> {
        Ok(Self { registers: Mapping::new(&node.device, 0, UNIT_SPAN)?, interrupts: 0 })
    }

    pub fn read(&self, register: Register) -> u32 {
        self.registers.read(register as u32)
    }

    pub fn shows(&self, status: Status) -> bool {
        status.is_set_in(self.read(Register::Status))
    }

    /// The kernel masks the line at each interrupt. If it is still high, it fires again at once.
    pub fn unmask(&mut self) -> io::Result<()> {
        self.registers.file.write_all(&1_u32.to_ne_bytes())
    }

    /// Consumes the event that has made the device readable.
    pub fn take_interrupt(&mut self) -> io::Result<()> {
        self.interrupts += 1;
        self.registers.file.read_exact(&mut [0; 4])
    }
}
