//! Matrix products.

use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use ferrogate_driver::kernels::matmul as job;
use ferrogate_driver::{Job, View};
use ferrogate_spec::design::Unit;
use ferrogate_spec::kernels::matmul::{COLUMNS, DEPTH, MAX_DIMENSION, TILE_BLOCKS, TILE_ROWS};

use super::Shape;
use crate::{Array, Costs, Demand, Element, Routine, Task};

/// Cycles for starting, for memory to answer the first read and the last write, and in the array.
const JOB_CYCLES: u64 = 130;

/// Multiplies dense row-major matrices of `i32`, `f32` or `Complex32`.
#[derive(Clone, Debug)]
pub struct Matmul<T> {
    shape: Shape,
    element: PhantomData<T>,
}

impl<T: Element + job::Element + ferrogate_kernels::matmul::Element> Matmul<T> {
    /// The product of M rows of K and K rows of N.
    pub fn of(shape: Shape, a: impl Into<Array<T>>, b: impl Into<Array<T>>) -> Task<Array<T>> {
        Task::of(Self { shape, element: PhantomData }, vec![a.into(), b.into()])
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

    fn compute(&self, inputs: &[&[T]]) -> Vec<T> {
        let mut c = bytemuck::try_zeroed_vec(self.shape.lengths()[2])
            .unwrap_or_else(|()| panic!("the result of {} does not fit in memory", self.shape));
        T::multiply(self.shape, inputs[0], inputs[1], &mut c);
        c
    }

    fn demand(&self, unit: &Unit, tasks: usize) -> Option<Demand> {
        job::check_unit::<T>(unit).ok()?;
        let Shape { m, k, n } = self.shape;
        (tasks == 1 && m.max(k).max(n) <= MAX_DIMENSION)
            .then(|| Tiling::new(unit, T::COMPLEX).demand(self.shape))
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
}

impl Tiling {
    fn new(unit: &Unit, complex: bool) -> Self {
        let [depth, columns, tile_rows, blocks] =
            [DEPTH, COLUMNS, TILE_ROWS, TILE_BLOCKS].map(|size| unit.number(&size) as u64);
        Self {
            depth,
            columns,
            tile_rows,
            tile_words: blocks * columns,
            parts: 1 + u64::from(complex),
        }
    }

    fn demand(&self, shape: Shape) -> Demand {
        let (m, k, n) = (shape.m as u64, shape.k as u64 * self.parts, shape.n as u64 * self.parts);
        let (mut cycles, mut reads, mut stores) = (JOB_CYCLES, vec![0; 2], 0);
        for (rows, high) in pieces(m, self.tile_rows) {
            for (words, wide) in pieces(n, self.tile_words) {
                let mut tile = 0;
                for (terms, slabs) in pieces(k, self.depth) {
                    let [a, b] = self.loads(rows, terms, words);
                    tile += slabs * self.compute(rows, words).max(a).max(b);
                    reads[0] += high * wide * slabs * a;
                    reads[1] += high * wide * slabs * b;
                }
                cycles += high * wide * tile.max(store(rows, words));
                stores += high * wide * store(rows, words);
            }
        }
        // Nothing overlaps the first slab's loads or the last tile's store.
        let (rows, words) = (m.min(self.tile_rows), n.min(self.tile_words));
        let [a, b] = self.loads(rows, k.min(self.depth), words);
        cycles += a.max(b) + store((m - 1) % self.tile_rows + 1, (n - 1) % self.tile_words + 1);
        Demand { cycles, reads, writes: vec![stores; 2] }
    }

    fn compute(&self, rows: u64, words: u64) -> u64 {
        words.div_ceil(self.columns) * (rows + 1).max(self.columns).max(8)
    }

    fn loads(&self, rows: u64, terms: u64, words: u64) -> [u64; 2] {
        [rows * terms.div_ceil(2), terms * words.div_ceil(2) / self.parts]
    }
}

fn store(rows: u64, words: u64) -> u64 {
    rows.div_ceil(2) * words.div_ceil(2)
}

/// The sizes that `total` is cut into, each with how often it occurs.
fn pieces(total: u64, size: u64) -> impl Iterator<Item = (u64, u64)> {
    [(size, total / size), (total % size, 1)].into_iter().filter(|(size, count)| size * count > 0)
}
