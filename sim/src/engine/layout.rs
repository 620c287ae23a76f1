//! Where a design's state lies in one block of bytes.

use std::collections::HashMap;

use ferrogate_hdl::graph::Node;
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

    #[inline]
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
    /// Inputs and registers.
    pub sources: HashMap<Node, Slot>,
    /// The first word of each memory.
    pub memories: Vec<Slot>,
    size: usize,
}

impl Layout {
    /// Places the registers and memories.
    pub fn new(netlist: &Netlist) -> Self {
        let mut layout = Self::default();
        for memory in &netlist.memories {
            let first = layout.allocate(memory.width);
            layout.size = first.nth(memory.contents.len()).offset + CACHE_LINE;
            layout.memories.push(first);
        }
        for register in &netlist.registers {
            let slot = layout.allocate(netlist.graph.width(register.q));
            layout.sources.insert(register.q, slot);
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
