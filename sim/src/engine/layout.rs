//! Where a design's state lies in one block of bytes.

use std::collections::HashMap;

use ferrogate_hdl::Direction;
use ferrogate_hdl::graph::{Node, mask};
use ferrogate_hdl::netlist::Netlist;

/// Memories of one size and address would otherwise all compete for one set of the host's cache.
const CACHE_LINE: usize = 64;

/// A little-endian word of 1, 2, 4 or 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub offset: usize,
    pub bytes: usize,
}

impl Slot {
    /// The slot `index` places after this one.
    pub fn nth(self, index: usize) -> Self {
        Self { offset: self.offset + index * self.bytes, ..self }
    }

    pub fn read(self, state: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..self.bytes].copy_from_slice(&state[self.offset..][..self.bytes]);
        u64::from_le_bytes(word)
    }

    pub fn write(self, state: &mut [u8], value: u64) {
        state[self.offset..][..self.bytes].copy_from_slice(&value.to_le_bytes()[..self.bytes]);
    }
}

#[derive(Default)]
pub struct Layout {
    /// The bits of each port. Ports come first in the state, at eight bytes each.
    pub port_masks: Vec<u64>,
    /// Where each output goes.
    pub outputs: Vec<(Slot, Node)>,
    /// Inputs and registers. A register that no code touches has no slot, and stays zero.
    pub sources: HashMap<Node, Slot>,
    /// The first word of each memory.
    pub memories: Vec<Slot>,
    size: usize,
}

impl Layout {
    /// Places the ports and memories. Everything else gets its slot when it is first used.
    pub fn new(netlist: &Netlist) -> Self {
        let mut layout = Self::default();
        for signal in &netlist.scopes[0].signals {
            let Some(direction) = signal.direction else { continue };
            let slot = layout.allocate(u64::BITS);
            layout.port_masks.push(mask(netlist.graph.width(signal.node)));
            match direction {
                Direction::Input => _ = layout.sources.insert(signal.node, slot),
                Direction::Output => layout.outputs.push((slot, signal.node)),
            }
        }
        for memory in &netlist.memories {
            let first = layout.allocate(memory.width);
            layout.size = first.nth(memory.contents.len()).offset + CACHE_LINE;
            layout.memories.push(first);
        }
        layout
    }

    pub fn allocate(&mut self, width: u32) -> Slot {
        let bytes = width.div_ceil(8).next_power_of_two() as usize;
        let offset = self.size.next_multiple_of(bytes);
        self.size = offset + bytes;
        Slot { offset, bytes }
    }

    /// The state at power-up, with room for every slot so far.
    pub fn initial_state(&self, netlist: &Netlist) -> Box<[u8]> {
        let mut state = vec![0; self.size];
        for (memory, first) in netlist.memories.iter().zip(&self.memories) {
            for (address, &word) in memory.contents.iter().enumerate().filter(|(_, w)| **w != 0) {
                first.nth(address).write(&mut state, word);
            }
        }
        state.into()
    }
}
