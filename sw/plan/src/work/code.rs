//! Work that only a CPU can do.

use std::ops::Range;
use std::sync::Arc;

use ferrogate_runtime::Element;
use ferrogate_runtime::tasks::Stage;

use super::{Call, Words, Work};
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
    fn bind(&self, operands: &[Data]) -> Result<Call, String> {
        if let Some(other) = operands.iter().find(|operand| operand.dtype != I::DTYPE) {
            return Err(format!("takes arrays of {}, not {other}", I::DTYPE));
        }
        let Self { name, rows, row_len, flops, sliced, .. } = *self;
        let is_ragged = |it: &Data| !(it.len() * it.dtype.bytes()).is_multiple_of(size_of::<u32>());
        if operands.iter().chain([&Data::of::<O>(row_len)]).any(is_ragged) {
            return Err("needs operands and rows that are whole 32-bit words; pad them".into());
        }
        let body = Arc::clone(&self.body);
        let output = Data::of::<O>(rows.saturating_mul(row_len));
        Ok(Call::new(output, rows, vec![sliced; operands.len()], move |tile, operands| {
            let (rows, body, len) =
                (tile.rows.clone(), Arc::clone(&body), tile.rows.len() * row_len);
            let run = move |operands: &[&[I]], result: &mut [O]| body(rows, operands, result);
            let operands = operands.into_iter().map(Words::cast::<I>);
            Stage::making(name, len.saturating_mul(flops), operands, len, run).cast()
        }))
    }
}

/// Holds the place of code that is yet to be written, and passes its first operand on.
#[derive(Clone, Copy, Debug)]
pub struct StandIn {
    /// The floating-point operations that the code will take.
    pub flops: usize,
}

impl Work for StandIn {
    fn bind(&self, operands: &[Data]) -> Result<Call, String> {
        let (output, flops) = (operands.first().cloned().unwrap_or(Data::of::<i32>(0)), self.flops);
        let rows = if output.is_empty() { flops.max(1) } else { output.len().min(output.words()) };
        let is_sliced =
            |it: &Data| !it.is_empty() && it.len() == output.len() && it.words() >= rows;
        let sliced: Vec<_> = operands.iter().map(is_sliced).collect();
        let call = Call::new(output, rows, sliced, move |tile, operands| {
            let (flops, len) = (tile.share_of(flops).len(), operands.first().map_or(0, Words::len));
            Stage::making("stand-in", flops, operands, len, |operands: &[&[u32]], result| {
                result.copy_from_slice(operands.first().copied().unwrap_or_default());
            })
        });
        Ok(call.in_double(|operands| operands.first().map_or(Vec::new(), |first| first.to_vec())))
    }
}
