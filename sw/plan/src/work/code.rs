//! Work that only a CPU can do.

use std::ops::Range;
use std::sync::Arc;

use ferrogate_runtime::tasks::Stage;
use ferrogate_runtime::{Element, Task};

use super::{Layout, Tile, Words, Work};
use crate::{Data, Typed};

type Body<I, O> = dyn Fn(Range<usize>, &[&[I]], &mut [O]) + Send + Sync;

/// Your own code, which makes rows of `O` from the same rows of operands of `I`.
#[must_use]
pub struct Code<I, O> {
    name: &'static str,
    rows: usize,
    row_len: usize,
    flops: usize,
    sliced: bool,
    body: Arc<Body<I, O>>,
}

impl<I, O> Code<I, O> {
    /// `body` gets a tile's rows, their part of each operand, and their part of the result to fill.
    /// Each element of the result takes it about `flops` floating-point operations.
    pub fn new(
        name: &'static str,
        [rows, row_len]: [usize; 2],
        flops: usize,
        body: impl Fn(Range<usize>, &[&[I]], &mut [O]) + Send + Sync + 'static,
    ) -> Self {
        Self { name, rows, row_len, flops, sliced: true, body: Arc::new(body) }
    }

    /// Gives each tile the whole of each operand, as a stencil or a transposition needs.
    pub fn reading_whole(self) -> Self {
        Self { sliced: false, ..self }
    }
}

impl<I: Typed + Element, O: Typed + Element> Work for Code<I, O> {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        if let Some(other) = operands.iter().find(|operand| operand.dtype != I::DTYPE) {
            return Err(format!("takes arrays of {}, not {other}", I::DTYPE.name()));
        }
        let output = Data::of::<O>(self.rows.saturating_mul(self.row_len));
        Ok(Layout { output, rows: self.rows, sliced: vec![self.sliced; operands.len()] })
    }

    fn task(&self, tile: &Tile, operands: Vec<Words>) -> Task<Words> {
        let (rows, body) = (tile.rows.clone(), Arc::clone(&self.body));
        let (len, operands) =
            (rows.len() * self.row_len, operands.into_iter().map(Words::cast::<I>));
        let run = move |operands: &[&[I]], result: &mut [O]| body(rows, operands, result);
        Stage::making(self.name, len.saturating_mul(self.flops), operands, len, run).cast()
    }
}

/// Holds the place of code that is yet to be written, and passes its first operand on.
#[derive(Clone, Copy, Debug)]
pub struct StandIn {
    /// The floating-point operations that the code will take.
    pub flops: usize,
}

impl Work for StandIn {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        let output = operands.first().copied().unwrap_or(Data::of::<i32>(0));
        let rows = if output.len > 0 { output.len } else { self.flops.max(1) };
        let sliced = operands.iter().map(|operand| operand.len > 0 && operand.len == output.len);
        Ok(Layout { output, rows, sliced: sliced.collect() })
    }

    fn task(&self, tile: &Tile, operands: Vec<Words>) -> Task<Words> {
        let (flops, len) =
            (tile.share_of(self.flops).len(), operands.first().map_or(0, Words::len));
        Stage::making("stand-in", flops, operands, len, |operands: &[&[u32]], result| {
            result.copy_from_slice(operands.first().copied().unwrap_or_default());
        })
    }
}
