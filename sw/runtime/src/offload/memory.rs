//! Moves arrays into and out of DMA memory, and tallies what that costs a CPU.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::device::{Device, Memory, Mishap};
use crate::store::{RunId, Store};
use crate::{Costs, Error};

/// The memory of one operand of one job. The arrays in it share it, and never change.
pub(crate) struct Block {
    pub memory: Memory,
    bytes: usize,
    /// A job wrote it, and the cache has not been synced since.
    stale: AtomicBool,
}

/// A place in DMA memory.
#[derive(Clone)]
pub(crate) struct Resident {
    pub block: Arc<Block>,
    /// In words.
    pub offset: usize,
}

pub(crate) struct Residents {
    run: RunId,
    costs: Costs,
    /// Every array with a copy in DMA memory, and some that are gone.
    arrays: Vec<Weak<Store>>,
    copy_ns: f64,
}

impl Residents {
    pub(super) fn new(run: RunId, costs: Costs) -> Self {
        Self { run, costs, arrays: Vec::new(), copy_ns: 0.0 }
    }

    /// The modelled time of the copies and syncs since the last call.
    pub(super) fn take_copy_ns(&mut self) -> u64 {
        std::mem::take(&mut self.copy_ns) as u64
    }

    /// Where `array` is, after copying it in if need be.
    pub(super) fn find(
        &mut self,
        device: &mut dyn Device,
        array: &Arc<Store>,
    ) -> Result<Resident, Mishap> {
        array.resident(self.run).map_or_else(|| self.upload(device, &[array]), Ok)
    }

    /// Copies arrays in side by side, and says where the first is.
    pub(super) fn upload(
        &mut self,
        device: &mut dyn Device,
        arrays: &[&Arc<Store>],
    ) -> Result<Resident, Mishap> {
        let bytes = arrays.iter().map(|array| array.bytes()).sum();
        let first = self.allocate(bytes, false, || device.upload(arrays))?;
        self.copy_ns += self.costs.transfer_ns(bytes) + self.costs.sync_call;
        self.enter(arrays.iter().copied(), &first);
        Ok(first)
    }

    /// Fresh memory for a job's output.
    pub(super) fn reserve(
        &mut self,
        device: &mut dyn Device,
        words: usize,
    ) -> Result<Resident, Mishap> {
        self.allocate(words * size_of::<u32>(), true, || device.reserve(words))
    }

    /// Notes that arrays lie side by side from `first` on.
    pub(super) fn enter<'s>(
        &mut self,
        arrays: impl Iterator<Item = &'s Arc<Store>>,
        first: &Resident,
    ) {
        let mut place = first.clone();
        for array in arrays {
            if array.change(self.run, |used| used.resident.replace(place.clone())).is_none() {
                if self.arrays.len() == self.arrays.capacity() {
                    self.arrays.retain(|array| array.strong_count() > 0);
                    self.arrays.reserve(self.arrays.len());
                }
                self.arrays.push(Arc::downgrade(array));
            }
            place.offset += array.words;
        }
    }

    /// Copies `array` out, unless it is at home.
    pub(super) fn fetch(&mut self, device: &mut dyn Device, array: &Store) -> Result<(), Error> {
        if !array.is_at_home()
            && let Some(copy) = array.resident(self.run)
        {
            device.download(array, &copy)?;
            array.come_home();
            self.copy_ns += array.bytes() as f64 * self.costs.copy_byte;
            if copy.block.stale.swap(false, Relaxed) {
                self.copy_ns +=
                    copy.block.bytes as f64 * self.costs.sync_byte + self.costs.sync_call;
            }
        }
        Ok(())
    }

    /// Brings home the arrays that outlive the run.
    pub(super) fn fetch_all(&mut self, device: &mut dyn Device) -> Result<(), Error> {
        let arrays: Vec<_> = self.arrays.iter().filter_map(Weak::upgrade).collect();
        arrays.iter().try_for_each(|array| self.fetch(device, array))
    }

    fn allocate(
        &mut self,
        bytes: usize,
        stale: bool,
        mut take: impl FnMut() -> Result<Memory, Mishap>,
    ) -> Result<Resident, Mishap> {
        let memory = take().or_else(|mishap| match mishap {
            Mishap::NoRoom => {
                self.evict(Store::is_at_home);
                take()
            }
            _ => Err(mishap),
        })?;
        Ok(Resident { block: Arc::new(Block { memory, bytes, stale: stale.into() }), offset: 0 })
    }

    /// Forgets copies. A job that uses one keeps its memory until it ends.
    fn evict(&mut self, is_spare: impl Fn(&Store) -> bool) {
        self.arrays.retain(|array| match array.upgrade() {
            Some(array) if is_spare(&array) => {
                array.change(self.run, |used| used.resident = None);
                false
            }
            array => array.is_some(),
        });
    }
}

impl Drop for Residents {
    fn drop(&mut self) {
        self.evict(|_| true);
    }
}
