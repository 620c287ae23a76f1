//! Hands out DMA memory in whole cache lines.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{CACHE_LINE, Error};

/// Blocks start on a burst boundary, which is also a cache line's.
pub(crate) const ALIGNMENT: u32 = 4 * CACHE_LINE;

#[derive(Debug)]
pub(crate) struct Pool {
    /// The start and end of each free gap. Neighbouring gaps are always merged.
    gaps: Mutex<BTreeMap<u32, u32>>,
    /// Below this address, a block may have been freed with changes still in the cache.
    dirty_below: AtomicU32,
}

/// A piece of the pool. Buffers, views and unfinished jobs share it, and the last of them frees it.
#[derive(Debug)]
pub(crate) struct Block {
    pub pool: Arc<Pool>,
    /// Its cache lines.
    pub lines: Range<u32>,
    /// The bytes that were asked for.
    pub size: u32,
    /// The cache may hold changes that the units cannot see.
    pub dirty: AtomicBool,
    /// A unit may have written what the cache does not show.
    pub stale: AtomicBool,
}

impl Pool {
    pub fn new(range: Range<u32>) -> Arc<Self> {
        let end = range.end / ALIGNMENT * ALIGNMENT;
        let start = range.start.min(end).next_multiple_of(ALIGNMENT);
        let gaps = Mutex::new(BTreeMap::from([(start, end)]));
        Arc::new(Self { gaps, dirty_below: AtomicU32::new(0) })
    }

    fn gaps(&self) -> MutexGuard<'_, BTreeMap<u32, u32>> {
        self.gaps.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn largest_gap(&self) -> usize {
        self.gaps().iter().map(|(start, end)| end - start).max().unwrap_or(0) as usize
    }

    /// Takes the first gap that fits.
    pub fn take(self: &Arc<Self>, size: usize) -> Result<Block, Error> {
        let mut gaps = self.gaps();
        let fits = |(start, end): &(&u32, &u32)| (*end - *start) as usize >= size.max(1);
        let Some((&start, &gap_end)) = gaps.iter().find(fits) else {
            drop(gaps);
            return Err(Error::OutOfMemory { wanted: size, largest: self.largest_gap() });
        };
        let size = size as u32;
        let end = start + size.max(1).next_multiple_of(ALIGNMENT);
        gaps.remove(&start);
        if end < gap_end {
            gaps.insert(end, gap_end);
        }
        let (dirty, stale) = ((start < self.dirty_below.load(Relaxed)).into(), false.into());
        Ok(Block { pool: Arc::clone(self), lines: start..end, size, dirty, stale })
    }
}

impl Block {
    pub fn bytes(&self) -> Range<u32> {
        self.lines.start..self.lines.start + self.size
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Range { start, end } = self.lines;
        let mut gaps = self.pool.gaps();
        if *self.dirty.get_mut() {
            self.pool.dirty_below.fetch_max(end, Relaxed);
        }
        let end = gaps.remove(&end).unwrap_or(end);
        let before = gaps.range(..start).next_back().filter(|(_, end)| **end == start);
        let start = before.map_or(start, |(start, _)| *start);
        gaps.insert(start, end);
    }
}
