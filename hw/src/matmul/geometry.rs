//! The sizes that every part of the datapath is built from.

use ferrogate_spec::design::Unit;
use ferrogate_spec::kernels::matmul::{COLUMNS, DEPTH, TILE_BLOCKS, TILE_ROWS};

/// Slabs that each panel holds: one in use, and the others loading or loaded.
pub const SLOTS: usize = 4;

/// A unit's design parameters.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// Terms that a column sums per clock, which is also the depth of a slab. Even.
    pub depth: usize,
    /// Columns of the array, which is also the width of a block. Even, or 1.
    pub columns: usize,
    /// Rows of a tile, a power of two.
    pub rows: usize,
    /// Blocks across a tile, a power of two.
    pub blocks: usize,
}

impl Geometry {
    pub fn of(unit: &Unit) -> Self {
        Self {
            depth: unit.number(&DEPTH),
            columns: unit.number(&COLUMNS),
            rows: unit.number(&TILE_ROWS),
            blocks: unit.number(&TILE_BLOCKS),
        }
    }

    /// Beats in one row of a slab of A.
    pub fn pairs(self) -> usize {
        self.depth / 2
    }

    /// Words across a tile.
    pub fn width(self) -> usize {
        self.columns * self.blocks
    }

    /// Sums of a tile that one column keeps.
    pub fn entries(self) -> usize {
        self.rows * self.blocks
    }

    /// Bits that number a tile's rows.
    pub fn row_bits(self) -> usize {
        self.rows.ilog2() as usize
    }
}
