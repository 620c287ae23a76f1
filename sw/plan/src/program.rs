//! Gives a graph's tasks to the runtime.

use std::ops::Range;

use ferrogate_exercise::narrowing::{Operand, Wide};
use ferrogate_runtime::tasks::Stage;
use ferrogate_runtime::{Context, Costs, Handle, Task};
use rustc_hash::FxHashMap;

use crate::machine::Board;
use crate::schedule::Proposal;
use crate::work::{Call, Tile, Words};
use crate::{Data, Dtype, Error, Values};

/// The tasks of a problem are its steps, and then its deliveries.
pub(crate) struct Program {
    pub board: Board,
    pub steps: Vec<Step>,
    /// The step whose result each of them hands to the caller.
    pub deliveries: Vec<usize>,
    pub inputs: Vec<(String, Data)>,
    pub outputs: Vec<Output>,
}

pub(crate) struct Step {
    pub call: Call,
    pub tile: Tile,
    pub sources: Vec<Source>,
}

/// An array that a step reads.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// These words of that input.
    Input(usize, Range<usize>),
    Task(usize),
}

/// A result that no task reads.
pub(crate) struct Output {
    pub path: String,
    pub data: Data,
    /// The steps that make its tiles.
    pub tasks: Vec<usize>,
}

/// The claims on a run's ends. No others are kept, so each array is freed with its last reader.
#[derive(Default)]
pub(crate) struct Ends<'c> {
    /// The steps that make nothing.
    pub empty: Vec<Handle<'c, Words>>,
    /// Each delivery, by its step.
    pub delivered: FxHashMap<usize, Handle<'c, Vec<u32>>>,
}

impl Step {
    /// Copies a stretch of words out of the results of `tasks`, which follow each other.
    pub fn gather(
        tasks: impl Iterator<Item = usize>,
        dtype: Dtype,
        words: Range<usize>,
        costs: &Costs,
    ) -> Self {
        let (skipped, len, flops) = (words.start, words.len(), copying_flops(words.len(), costs));
        let copy = move |pieces: &[&[u32]], result: &mut [u32]| {
            let words = pieces.iter().copied().flatten().skip(skipped);
            result.iter_mut().zip(words).for_each(|(copy, word)| *copy = *word);
        };
        let task = move |_: &_, pieces| Stage::making("gather", flops, pieces, len, copy);
        let output = Data::new(dtype, [len * size_of::<u32>() / dtype.bytes()]);
        let call =
            Call::new(output, 1, [], task).in_double(move |it| it.concat()[words.clone()].into());
        Self { call, tile: Tile::WHOLE, sources: tasks.map(Source::Task).collect() }
    }

    pub fn task(&self, operands: Vec<Words>) -> Task<Words> {
        (self.call.task)(&self.tile, operands)
    }

    /// The length of its result.
    pub fn words(&self) -> usize {
        self.tile.share_of(self.call.output.words()).len()
    }
}

impl Program {
    pub fn run(
        &self,
        context: &Context,
        proposal: &Proposal,
        inputs: &Values,
    ) -> Result<Values, Error> {
        let inputs = self.arrays(inputs)?;
        let slice = |input: usize, words: Range<usize>| inputs[input].tensor.words[words].into();
        let Ends { empty, mut delivered } = self.submit(context, proposal, slice, None);
        empty.into_iter().try_for_each(|handle| handle.wait().map(drop))?;

        let mut outputs = Values::default();
        for Output { path, data, tasks } in &self.outputs {
            let tiles = tasks.iter().filter_map(|task| delivered.remove(task)).map(Handle::wait);
            let words = tiles.collect::<Result<Vec<_>, _>>()?.concat();
            outputs.0.insert(path.clone(), data.holding(words).into());
        }
        Ok(outputs)
    }

    /// Each input's array, in their order.
    fn arrays<'v>(&self, inputs: &'v Values) -> Result<Vec<&'v Operand>, Error> {
        let find = |(path, data): &(String, Data)| {
            let fits = |Operand { tensor, .. }: &&Operand| {
                (tensor.dtype, tensor.words.len()) == (data.dtype, data.words())
            };
            let array = inputs.0.get(path).filter(fits);
            array.ok_or_else(|| Error::at(path, format!("is an input, and must be given {data}")))
        };
        self.inputs.iter().map(find).collect()
    }

    /// Follows the steps in double precision, if any input was narrowed.
    pub fn check_narrowing(&self, inputs: &Values) -> Result<(), Error> {
        let inputs = self.arrays(inputs)?;
        if !inputs.iter().any(|input| input.is_narrowed()) {
            return Ok(());
        }
        let inputs: Vec<_> = inputs.into_iter().map(Operand::wide).collect();
        let mut results: Vec<Option<Wide>> = Vec::new();
        for Step { call, sources, .. } in &self.steps {
            let operand = |source: &Source| match source {
                Source::Input(input, words) => Some(inputs[*input].as_ref()?.slice(words.clone())),
                Source::Task(task) => results[*task].clone(),
            };
            let operands: Vec<_> = sources.iter().map(operand).collect();
            results.push(Wide::apply(call.model.as_deref(), &operands, call.output.dtype)?);
        }
        let mut delivered = self.deliveries.iter().flat_map(|&step| &results[step]);
        Ok(delivered.try_for_each(Wide::check)?)
    }

    /// Submits every task, pinned to its unit. A step with no sources reads `filler`, if any.
    pub fn submit<'c>(
        &self,
        context: &'c Context,
        Proposal { order, units }: &Proposal,
        slice: impl Fn(usize, Range<usize>) -> Words,
        filler: Option<Words>,
    ) -> Ends<'c> {
        let (mut arrays, mut ends) = (FxHashMap::<Source, Words>::default(), Ends::default());
        for &task in order {
            let Some(step) = self.steps.get(task) else {
                let maker = self.deliveries[task - self.steps.len()];
                let delivery = self.delivery(&arrays[&Source::Task(maker)], units[maker]);
                ends.delivered.insert(maker, context.submit(delivery.on(units[task])));
                continue;
            };
            let operand = |source: &Source| match source {
                Source::Input(input, words) => {
                    let shared = arrays.entry(Source::Input(*input, words.clone()));
                    shared.or_insert_with(|| slice(*input, words.clone())).clone()
                }
                made => arrays[made].clone(),
            };
            let filler = filler.clone().filter(|_| step.sources.is_empty());
            let operands = step.sources.iter().map(operand).chain(filler).collect();
            let handle = context.submit(step.task(operands).on(units[task]));
            arrays.insert(Source::Task(task), handle.output());
            ends.empty.extend((step.words() == 0).then_some(handle));
        }
        ends
    }

    /// The bytes in all its arrays together.
    pub fn bytes(&self) -> u64 {
        let inputs = self.inputs.iter().map(|(_, data)| data.words());
        let words = inputs.chain(self.steps.iter().map(Step::words));
        words.map(|words| (words * size_of::<u32>()) as u64).sum()
    }

    /// The result of an accelerator has to be copied out of DMA memory.
    fn delivery(&self, array: &Words, made_on: usize) -> Task<Vec<u32>> {
        let Board { cpus, costs, .. } = &self.board;
        let flops = if made_on < *cpus { 0 } else { copying_flops(array.len(), costs) };
        Stage::reading("deliver", flops, [array], |arrays: &[&[u32]]| arrays[0].to_vec())
    }
}

/// A stage states its cost in operations.
fn copying_flops(words: usize, costs: &Costs) -> usize {
    (costs.copy_ns(words * size_of::<u32>()) / costs.flop.max(1e-3)) as usize
}
