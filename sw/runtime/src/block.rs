//! Blocks of DMA memory, which jobs and CPUs use in turn.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use ferrogate_driver::{Buffer, Draft, Sealed};

use crate::lock;

/// Units address memory in words, so every array starts on one and is padded to a whole number.
pub(crate) const WORD_BYTES: usize = size_of::<u32>();

/// What a device allocates. Dropping it frees it.
pub(crate) enum Memory {
    /// For a job to write.
    Buffer(Buffer<u32>),
    /// For a CPU to write, once.
    Draft(Mutex<Option<Draft<u32>>>),
    /// A modelled device has no memory, but only a total that this is part of.
    Counted(Arc<AtomicUsize>),
}

/// The memory of one operand of one job. The arrays in it are written once, and never change.
pub(crate) struct Block {
    pub memory: Memory,
    pub bytes: usize,
    /// Set once CPUs may read it in place, to nothing if it is only counted.
    pub view: OnceLock<Option<Sealed<u32>>>,
    /// The cache may hold changes to it that a job would not see.
    pub is_dirty: AtomicBool,
    /// When its last copy or sync is over, by the cost model.
    pub ready_ns: AtomicU64,
}

/// A place in DMA memory.
#[derive(Clone)]
pub(crate) struct Location {
    pub block: Arc<Block>,
    /// In words.
    pub offset: usize,
}

impl Block {
    pub fn new(memory: Memory, words: usize, is_dirty: bool) -> Arc<Self> {
        let (bytes, is_dirty) = (words * WORD_BYTES, is_dirty.into());
        Arc::new(Self { memory, bytes, view: OnceLock::new(), is_dirty, ready_ns: 0.into() })
    }

    /// The same for memory that is only counted, in `total`.
    pub fn counted(total: &Arc<AtomicUsize>, words: usize, is_dirty: bool) -> Arc<Self> {
        total.fetch_add(words * WORD_BYTES, Relaxed);
        Self::new(Memory::Counted(Arc::clone(total)), words, is_dirty)
    }

    /// Has a CPU `fill` it, if it is a draft. Then CPUs may read it.
    pub fn write(&self, fill: impl FnOnce(&mut [u8])) {
        self.view.get_or_init(|| {
            let Memory::Draft(draft) = &self.memory else { return None };
            let mut draft = lock(draft).take()?;
            fill(bytemuck::cast_slice_mut(&mut draft));
            Some(draft.seal().1)
        });
    }

    /// [Writes](Self::write) arrays side by side, each in an equal part that it pads with zeros.
    pub fn copy_in<'a>(&self, arrays: impl ExactSizeIterator<Item = &'a [u8]>) {
        let part_bytes = (self.bytes / arrays.len()).max(1);
        self.write(|bytes| {
            for (part, array) in bytes.chunks_mut(part_bytes).zip(arrays) {
                let (place, padding) = part.split_at_mut(array.len());
                place.copy_from_slice(array);
                padding.fill(0);
            }
        });
    }

    /// Waits for the thread that is writing it, if any is.
    pub fn wait_until_written(&self) {
        if let Memory::Draft(_) = self.memory {
            self.view.wait();
        }
    }

    /// What a job is given, if it is real.
    pub fn buffer(&self) -> Option<&Buffer<u32>> {
        match &self.memory {
            Memory::Buffer(buffer) => Some(buffer),
            Memory::Draft(_) => self.view.get()?.as_ref().map(Sealed::buffer),
            Memory::Counted(_) => None,
        }
    }

    /// Whether a CPU can read it without a sync.
    pub fn is_readable(&self) -> bool {
        self.view.get().is_some()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Memory::Counted(total) = &self.memory {
            total.fetch_sub(self.bytes, Relaxed);
        }
    }
}

impl Location {
    /// The bytes from here on, if they are real and CPUs may read them.
    pub fn contents(&self) -> Option<&[u8]> {
        Some(bytemuck::cast_slice(&self.block.view.get()?.as_ref()?[self.offset..]))
    }
}

impl From<Arc<Block>> for Location {
    fn from(block: Arc<Block>) -> Self {
        Self { block, offset: 0 }
    }
}
