//! Matrix products.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use ferrogate_driver::kernels::matmul as job;
use ferrogate_driver::{Job, View};
use ferrogate_spec::design::Unit;
use ferrogate_spec::kernels::matmul::{COLUMNS, DEPTH, MAX_DIMENSION, TILE_BLOCKS, TILE_ROWS};
use serde::{Deserialize, Serialize};

use super::{READ_ROUND_TRIP, Shape, WRITE_ROUND_TRIP, row_cycles};
use crate::{Array, Costs, Demand, Element, Routine, Task};

/// Cycles for starting, for memory to answer the first read and the last write, and in the array.
const JOB_CYCLES: u64 = 92;
/// What aligning, normalising and rounding add to that.
const FLOAT_CYCLES: u64 = 19;
/// How far loading may run ahead of the array.
const SLABS_AHEAD: u64 = 3;

/// Multiplies dense row-major matrices of `i32`, `f32` or `Complex32`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Matmul<T> {
    shape: Shape,
    element: PhantomData<T>,
}

impl<T: Element + job::Element + ferrogate_kernels::matmul::Element> Matmul<T> {
    /// The product of M rows of K and K rows of N.
    pub fn of(shape: Shape, a: impl Into<Array<T>>, b: impl Into<Array<T>>) -> Task<Array<T>> {
        Task::of(Self::new(shape), vec![a.into(), b.into()])
    }

    /// The routine of such a product.
    pub fn new(shape: Shape) -> Self {
        Self { shape, element: PhantomData }
    }
}

impl<T> PartialEq for Matmul<T> {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
    }
}

impl<T> Eq for Matmul<T> {}

impl<T> Hash for Matmul<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.shape.hash(hasher);
    }
}

impl<T: Element + job::Element + ferrogate_kernels::matmul::Element> Routine for Matmul<T> {
    type Input = T;
    type Output = T;

    fn name(&self) -> &'static str {
        "matmul"
    }

    fn check(&self, inputs: &[Array<T>]) -> Result<usize, String> {
        let [a, b] = [0, 1].map(|operand| vec![(); inputs[operand].len()]);
        job::check_operands(self.shape, &a, &b).map_err(|error| error.to_string())?;
        Ok(self.shape.lengths()[2])
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        job::real_multiplications::<T>(self.shape) as f64 * costs.multiply_accumulate
    }

    fn compute(&self, inputs: &[&[T]], output: &mut [T]) {
        T::multiply(self.shape, inputs[0], inputs[1], output);
    }

    fn demand(&self, unit: &Unit, tasks: usize) -> Option<Demand> {
        job::check_unit::<T>(unit).ok()?;
        let Shape { m, k, n } = self.shape;
        (tasks == 1 && m.max(k).max(n) <= MAX_DIMENSION)
            .then(|| Tiling::new::<T>(unit).demand(self.shape))
    }

    fn job(&self, inputs: &[View<T>], c: View<T>, _: usize) -> Box<dyn Job> {
        Box::new(job::Matmul { a: inputs[0].clone(), b: inputs[1].clone(), c, shape: self.shape })
    }
}

/// How a unit cuts a product up, as docs/matmul.md describes it.
struct Tiling {
    depth: u64,
    columns: u64,
    tile_rows: u64,
    tile_words: u64,
    /// The words in an element.
    parts: u64,
    latency: u64,
}

impl Tiling {
    fn new<T: job::Element>(unit: &Unit) -> Self {
        let [depth, columns, tile_rows, blocks] =
            [DEPTH, COLUMNS, TILE_ROWS, TILE_BLOCKS].map(|size| unit.number(&size) as u64);
        Self {
            depth,
            columns,
            tile_rows,
            tile_words: blocks * columns,
            parts: 1 + u64::from(T::COMPLEX),
            latency: JOB_CYCLES
                + if T::DTYPE == <f32 as job::Element>::DTYPE { FLOAT_CYCLES } else { 0 },
        }
    }

    /// Follows the three stages from tile to tile.
    fn demand(&self, shape: Shape) -> Demand {
        let (m, k, n) = (shape.m as u64, shape.k as u64 * self.parts, shape.n as u64 * self.parts);
        let slabs = k.div_ceil(self.depth);
        let (mut reads, mut writes) = ([0; 2], 0);
        let (mut loaded, mut stored) = (0, 0);
        let [a, b] = self.loads(m.min(self.tile_rows), k.min(self.depth), n.min(self.tile_words));
        let mut computed = a.max(b);
        for rows in cut(m, self.tile_rows) {
            for words in cut(n, self.tile_words) {
                let whole = self.loads(rows, self.depth, words);
                let last = self.loads(rows, k - (slabs - 1) * self.depth, words);
                let [a, b] = [0, 1].map(|operand| (slabs - 1) * whole[operand] + last[operand]);
                let slab = words.div_ceil(self.columns) * (rows + 1).max(self.columns).max(8);
                let store = row_cycles(rows.div_ceil(2), words.div_ceil(2), WRITE_ROUND_TRIP);

                let head_start = a.max(b) * slabs.min(SLABS_AHEAD) / slabs;
                loaded = loaded.max(computed.saturating_sub(head_start)) + a.max(b);
                computed = (computed + slabs * slab).max(loaded.max(stored) + slab);
                stored = computed + store;
                (reads, writes) = ([reads[0] + a, reads[1] + b], writes + store);
            }
        }
        let first_burst = 2 * n.div_ceil(2).min(12);
        let cycles = stored + self.latency + self.columns + first_burst;
        Demand { cycles, reads: reads.into(), writes: vec![writes; 2] }
    }

    fn loads(&self, rows: u64, terms: u64, words: u64) -> [u64; 2] {
        [(rows, terms), (terms / self.parts, words)]
            .map(|(rows, words)| row_cycles(rows, words.div_ceil(2), READ_ROUND_TRIP))
    }
}

/// The sizes of the pieces of `total`, when none is larger than `size`.
fn cut(total: u64, size: u64) -> impl Iterator<Item = u64> {
    (0..total.div_ceil(size)).map(move |piece| size.min(total - piece * size))
}
