//! Pieces of DMA memory, which jobs and CPUs use in turn.

use std::any::Any;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use ferrogate_driver::{Draft, Sealed};

use crate::store::RunId;

/// A piece of DMA memory, of a type that its device knows. Dropping it frees it.
pub(crate) type Memory = Box<dyn Any + Send + Sync>;

/// The memory of one operand of one job. The arrays in it share it, and never change.
pub(crate) struct Block {
    pub(super) memory: Memory,
    pub(super) bytes: usize,
    /// Set once CPUs may read it in place. The memory of a modelled device has no words.
    pub(super) view: OnceLock<Option<Sealed<u32>>>,
    /// A CPU wrote it, and the cache has not been synced since.
    pub(super) dirty: AtomicBool,
    /// When its last copy or sync is over, in virtual time.
    pub(super) ready_at: AtomicU64,
}

/// A place in DMA memory.
#[derive(Clone)]
pub(crate) struct Resident {
    pub block: Arc<Block>,
    /// In words.
    pub offset: usize,
}

/// DMA memory for a CPU to make an array in.
pub(crate) struct Canvas {
    pub(super) run: RunId,
    pub(super) bytes: usize,
    pub(super) sheet: Sheet,
}

pub(crate) enum Sheet {
    Real(Draft<u32>),
    Modelled(Memory),
}

impl Block {
    pub(super) fn new(memory: Memory, bytes: usize) -> Self {
        Self { memory, bytes, view: OnceLock::new(), dirty: false.into(), ready_at: 0.into() }
    }
}

impl Resident {
    pub(super) fn start_of(block: Block) -> Self {
        Self { block: Arc::new(block), offset: 0 }
    }

    /// Whether a CPU can read it without a sync.
    pub fn is_open(&self) -> bool {
        self.block.view.get().is_some()
    }

    /// Whether a job needs a sync before it can.
    pub fn is_dirty(&self) -> bool {
        self.block.dirty.load(Relaxed)
    }

    /// That many words from here on, if it is open and real.
    pub fn words(&self, count: usize) -> Option<&[u32]> {
        Some(&self.block.view.get()?.as_ref()?[self.offset..][..count])
    }
}

impl Canvas {
    /// Where to write, if it is real.
    pub fn words(&mut self) -> Option<&mut [u32]> {
        match &mut self.sheet {
            Sheet::Real(draft) => Some(draft),
            Sheet::Modelled(_) => None,
        }
    }

    /// Ends the writing. Gives the run that has this memory, and the place.
    pub fn seal(self) -> (RunId, Resident) {
        let (memory, view) = match self.sheet {
            Sheet::Real(draft) => {
                let (buffer, sealed) = draft.seal();
                (Box::new(buffer) as Memory, Some(sealed))
            }
            Sheet::Modelled(memory) => (memory, None),
        };
        let (view, dirty) = (view.into(), true.into());
        (self.run, Resident::start_of(Block { view, dirty, ..Block::new(memory, self.bytes) }))
    }
}
