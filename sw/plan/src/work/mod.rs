//! Tasks that the runtime can cost and run: its kernels, and code of your own.

mod code;
mod kernels;

use std::ops::Range;

pub use code::{Code, StandIn};
use ferrogate_runtime::{Array, Task};
pub use kernels::{Butterfly, Conv, Decimate, Fft, Matmul, Zip};

use crate::{Data, Dtype};

/// An array of any type.
pub type Words = Array<u32>;

/// A computation from arrays to an array, in rows that do not depend on each other.
pub trait Work: Send + Sync {
    /// What it makes of such operands, or the rest of a sentence that says what is wrong with them.
    fn layout(&self, operands: &[Data]) -> Result<Layout, String>;

    /// The task that makes a tile's rows. A sliced operand holds only those rows. The task
    /// must read all its operands, since a rehearsal keeps it from computing by making them hollow.
    fn task(&self, tile: &Tile, operands: Vec<Words>) -> Task<Words>;
}

/// How a computation divides into rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Its result.
    pub output: Data,
    /// The number of rows in the result and in each sliced operand. A tile has at least one.
    pub rows: usize,
    /// For each operand, whether a row needs only the same row of it.
    pub sliced: Vec<bool>,
}

/// Some of a computation's rows, or all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tile {
    /// Its rows.
    pub rows: Range<usize>,
    /// The number of rows in the whole.
    pub of: usize,
}

impl Tile {
    pub(crate) const WHOLE: Self = Self { rows: 0..1, of: 1 };

    /// Cuts `rows` into `count` tiles that are as equal as can be.
    pub(crate) fn cut(rows: usize, count: usize) -> impl Iterator<Item = Self> {
        let part = move |part| Self { rows: part..part + 1, of: count }.share_of(rows);
        (0..count).map(move |index| Self { rows: part(index), of: rows })
    }

    /// Its part of `total` things that are spread evenly over the rows.
    pub fn share_of(&self, total: usize) -> Range<usize> {
        let scale = |row: usize| (row as u128 * total as u128 / self.of as u128) as usize;
        scale(self.rows.start)..scale(self.rows.end)
    }

    /// The share of the whole that lies in both tiles.
    pub(crate) fn overlap(&self, other: &Self) -> f64 {
        let [ours, its] = [self, other]
            .map(|tile| [tile.rows.start, tile.rows.end].map(|row| row as f64 / tile.of as f64));
        (ours[1].min(its[1]) - ours[0].max(its[0])).max(0.0)
    }
}

/// The lengths of `operands`, if there are `N` of them and all hold `dtype`.
fn lengths<const N: usize>(operands: &[Data], dtype: Dtype) -> Result<[usize; N], String> {
    let Ok(operands) = <[Data; N]>::try_from(operands) else {
        return Err(format!(
            "takes {N} operand(s) but comes after {}; mend `after`",
            operands.len()
        ));
    };
    match operands.iter().find(|operand| operand.dtype != dtype || operand.len == 0) {
        Some(other) => Err(format!("takes an array of {}, not {other}", dtype.name())),
        None => Ok(operands.map(|operand| operand.len)),
    }
}
