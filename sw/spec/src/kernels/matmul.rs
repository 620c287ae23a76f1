//! Products of row-major matrices.

use crate::kernel::Setting::{Name, Number};
use crate::kernel::{Arguments, Count, Kernel, Parameter};

/// The largest M, K or N of one job.
pub const MAX_DIMENSION: usize = (1 << 24) - 1;

/// The arithmetic of one unit.
pub const DTYPE: Parameter = Parameter {
    name: "dtype",
    meaning: "`i32`, wrapping, or `f32`, which also does complex products",
    default: Name("i32"),
    choices: &[Name("i32"), Name("f32")],
};

/// The array's extent along K. It does `depth` × `columns` multiply-accumulates per clock.
pub const DEPTH: Parameter = Parameter {
    name: "depth",
    meaning: "terms that each column of the array sums per clock",
    default: Number(16),
    choices: &[
        Number(2),
        Number(4),
        Number(6),
        Number(8),
        Number(12),
        Number(16),
        Number(18),
        Number(24),
        Number(32),
    ],
};

/// The array's extent along N.
pub const COLUMNS: Parameter = Parameter {
    name: "columns",
    meaning: "columns of C that the array works on at once",
    default: Number(8),
    choices: &[
        Number(1),
        Number(2),
        Number(4),
        Number(6),
        Number(8),
        Number(10),
        Number(12),
        Number(16),
        Number(18),
    ],
};

/// The height of the tile of C that is held on chip.
pub const TILE_ROWS: Parameter = Parameter {
    name: "tile_rows",
    meaning: "rows of C held on chip",
    default: Number(128),
    choices: &[Number(8), Number(16), Number(32), Number(64), Number(128), Number(256)],
};

/// The width of that tile, as a multiple of the array's.
pub const TILE_BLOCKS: Parameter = Parameter {
    name: "tile_blocks",
    meaning: "columns of C held on chip, in blocks of `columns`",
    default: Number(16),
    choices: &[Number(2), Number(4), Number(8), Number(16), Number(32)],
};

/// The matmul accelerator.
pub const KERNEL: Kernel = Kernel {
    name: "matmul",
    id: 3,
    parameters: &[DTYPE, DEPTH, COLUMNS, TILE_ROWS, TILE_BLOCKS],
    arguments: <Job>::LAYOUT,
    readers: Count::Fixed(2),
    writers: Count::Fixed(2),
};

crate::arguments! {
    /// C = A·B, where A is M×K and B is K×N. C overlaps neither.
    pub struct Job {
        /// Address of A
        a,
        /// Bytes from one row of A to the next
        a_stride,
        /// Address of B
        b,
        /// Bytes from one row of B to the next
        b_stride,
        /// Address of C
        c,
        /// Bytes from one row of C to the next
        c_stride,
        /// Rows of A and C, at least 1
        m,
        /// Columns of A and rows of B, at least 1
        k,
        /// Columns of B and C, at least 1
        n,
        /// 1 if the elements are complex f32, else 0
        complex,
    }
}
