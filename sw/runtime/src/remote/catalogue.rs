//! Describes tasks in a form that can cross to another process.

use std::any::{Any, TypeId};
use std::sync::Arc;

use ferrogate_spec::design::Design;
use ferrogate_spec::registers::DMA_MEMORY;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::policy::Ready;
use crate::routine::AnyRoutine;
use crate::scheduler::{Estimator, Graph};
use crate::store::{RunId, Store};
use crate::task::{Order, Pending, Work};
use crate::{Array, Costs, Routine, Task};

const DMA_BYTES: usize = (DMA_MEMORY.end - DMA_MEMORY.start) as usize;

/// A kind of routine that can be sent to the accelerators' owner. Any other runs where it is.
#[derive(Clone, Copy, Debug)]
pub struct Portable {
    type_id: TypeId,
    pack: fn(&dyn Any) -> Option<Vec<u8>>,
    unpack: fn(&[u8], Vec<Arc<Store>>) -> Option<Pending>,
}

impl Portable {
    /// The kind `R`, whose [`check`](Routine::check) must refuse every input that does not fit it.
    pub const fn of<R: Routine + Serialize + DeserializeOwned>() -> Self {
        Self {
            type_id: TypeId::of::<R>(),
            pack: |routine| postcard::to_allocvec(routine.downcast_ref::<R>()?).ok(),
            unpack: |settings, inputs| {
                let routine: R = postcard::from_bytes(settings).ok()?;
                Some(Task::of(routine, inputs.into_iter().map(Array::of).collect()).pending)
            },
        }
    }
}

/// A task without its data. Equal outlines cost the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outline {
    /// One that either process can do.
    Routine {
        /// Its position in the catalogue.
        kind: usize,
        /// The routine itself.
        settings: Vec<u8>,
        /// The length of each input.
        input_words: Vec<usize>,
    },
    /// One that only its own process can.
    Stage {
        /// Its cost.
        flops: usize,
    },
}

/// What both processes know about the tasks that pass between them.
#[derive(Clone, Debug)]
pub struct Catalogue {
    /// The routines that can cross.
    pub portables: Vec<Portable>,
    /// What things cost on a CPU.
    pub costs: Costs,
}

impl Catalogue {
    /// The most words that cross for one task. No accelerator could take more.
    pub const MAX_WORDS: usize = DMA_BYTES / size_of::<u32>();
    /// An operand is copied into a socket and out of it, as well as into DMA memory.
    const COPIES: f64 = 3.0;

    /// The outline of `routine` with inputs and an output of that many words.
    pub fn outline(&self, routine: &impl Routine, inputs: Vec<usize>, output: usize) -> Outline {
        self.outline_any(routine, inputs, output)
    }

    /// What one such task takes on a CPU, and on each accelerator of `design`.
    pub fn estimate(&self, outline: &Outline, design: Option<&Design>) -> Ready {
        let inputs = match outline {
            Outline::Routine { input_words, .. } => &input_words[..],
            Outline::Stage { .. } => &[],
        };
        let inputs = inputs.iter().map(|&words| Store::hollow(words)).collect();
        let Some(task) = self.open(outline, inputs) else {
            return Ready { count: 1, ..Ready::default() };
        };
        let costs = Costs { copy_byte: self.costs.copy_byte * Self::COPIES, ..self.costs.clone() };
        let (run, fabric) = (RunId::new(), design.map(|design| (design, DMA_BYTES)));
        let mut graph = Graph::new(run);
        graph.admit(Order::pending(Work::Fetch, vec![Arc::clone(&task.output.0)], 0));
        Estimator::new(run, costs, fabric, false).estimate(&task, &graph)
    }

    pub(super) fn outline_any(
        &self,
        routine: &dyn AnyRoutine,
        input_words: Vec<usize>,
        output_words: usize,
    ) -> Outline {
        let words = input_words.iter().copied().fold(output_words, usize::saturating_add);
        let type_id = (routine as &dyn Any).type_id();
        if let Some(kind) = self.portables.iter().position(|portable| portable.type_id == type_id)
            && words <= Self::MAX_WORDS
            && let Some(settings) = (self.portables[kind].pack)(routine)
        {
            return Outline::Routine { kind, settings, input_words };
        }
        Outline::Stage { flops: (routine.cpu_ns(&self.costs) / self.costs.flop) as usize }
    }

    /// The task of an outline, if it is a sound one and `inputs` suit it. A stage has no code.
    pub(super) fn open(&self, outline: &Outline, inputs: Vec<Arc<Store>>) -> Option<Pending> {
        let task = match *outline {
            Outline::Routine { kind, ref settings, ref input_words } => {
                let is_whole = inputs.iter().map(|input| &input.words).eq(input_words);
                (self.portables.get(kind).filter(|_| is_whole)?.unpack)(settings, inputs)?
            }
            Outline::Stage { flops } => {
                Order::pending(Work::Stage { name: "stage", flops }, Vec::new(), 0)
            }
        };
        let output = &task.output.0;
        (output.outcome().is_none() && output.words <= Self::MAX_WORDS).then_some(task)
    }
}
