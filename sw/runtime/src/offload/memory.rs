//! Passes arrays between CPUs and jobs, and tallies what that costs a CPU.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::block::{Block, Canvas, Resident};
use super::device::{Device, Mishap};
use crate::store::{RunId, Store};
use crate::{Costs, Error};

pub(crate) struct Residents {
    run: RunId,
    costs: Costs,
    /// Every array with a place in DMA memory, oldest first, and some that are gone.
    arrays: Vec<Weak<Store>>,
    /// The modelled time of the CPU at work, and what it was at the last tally.
    clock: u64,
    tallied: u64,
}

impl Residents {
    pub(super) fn new(run: RunId, costs: Costs) -> Self {
        Self { run, costs, arrays: Vec::new(), clock: 0, tallied: 0 }
    }

    pub(super) fn set_clock(&mut self, now: u64) {
        (self.clock, self.tallied) = (now, now);
    }

    pub(super) fn take_copy_ns(&mut self) -> u64 {
        self.clock - std::mem::replace(&mut self.tallied, self.clock)
    }

    /// Readies a block for a job to read.
    pub(super) fn hand_over(&mut self, block: &Block) {
        let is_dirty = block.dirty.swap(false, Relaxed);
        self.spend(block, if is_dirty { self.costs.sync_ns(block.bytes) } else { 0.0 });
    }

    /// Copies arrays in side by side, and says where the first is.
    pub(super) fn upload(
        &mut self,
        device: &mut dyn Device,
        arrays: &[&Arc<Store>],
    ) -> Result<Resident, Mishap> {
        let bytes = arrays.iter().map(|array| array.bytes()).sum();
        let block = Block::new(self.allocate(|| device.upload(arrays))?, bytes);
        self.spend(&block, self.costs.copy_ns(bytes) + self.costs.sync_ns(bytes));
        let first = Resident::start_of(block);
        self.enter(arrays.iter().copied(), &first);
        Ok(first)
    }

    /// Fresh memory for a job's output.
    pub(super) fn reserve(
        &mut self,
        device: &mut dyn Device,
        words: usize,
    ) -> Result<Resident, Mishap> {
        let (memory, is_dirty) = self.allocate(|| device.reserve(words))?;
        let bytes = words * size_of::<u32>();
        let block = Block { dirty: is_dirty.into(), ..Block::new(memory, bytes) };
        self.hand_over(&block);
        Ok(Resident::start_of(block))
    }

    /// Memory for a CPU to make `array` in, if there is some to spare.
    pub(super) fn canvas(&mut self, device: &mut dyn Device, array: &Arc<Store>) -> Option<Canvas> {
        let sheet = device.draft(array.words)?;
        self.remember(array);
        Some(Canvas { run: self.run, bytes: array.bytes(), sheet })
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
                self.remember(array);
            }
            place.offset += array.words;
        }
    }

    /// Lets CPUs read `array` where it lies.
    pub(super) fn open(&mut self, device: &mut dyn Device, array: &Store) -> Result<(), Error> {
        if !array.is_at_home()
            && let Some(Resident { block, .. }) = array.resident(self.run)
        {
            let mut sync_ns = 0.0;
            if block.view.get().is_none() {
                let view = device.open(&block.memory)?;
                block.view.get_or_init(|| view);
                sync_ns = self.costs.sync_ns(block.bytes);
            }
            self.spend(&block, sync_ns);
        }
        Ok(())
    }

    /// Brings home the arrays that outlive the run.
    pub(super) fn fetch_all(&mut self, device: &mut dyn Device) -> Result<(), Error> {
        let arrays: Vec<_> = self.arrays.iter().filter_map(Weak::upgrade).collect();
        for array in arrays.iter().filter(|array| array.is_away()) {
            self.open(device, array)?;
            array.bring_home();
        }
        Ok(())
    }

    /// Waits for what another core is doing to `block`, and then works on it for `ns`.
    fn spend(&mut self, block: &Block, ns: f64) {
        self.clock = self.clock.max(block.ready_at.load(Relaxed)).saturating_add(ns as u64);
        if ns > 0.0 {
            block.ready_at.store(self.clock, Relaxed);
        }
    }

    fn remember(&mut self, array: &Arc<Store>) {
        if self.arrays.len() == self.arrays.capacity() {
            self.arrays.retain(|array| array.strong_count() > 0);
            self.arrays.reserve(self.arrays.len());
        }
        self.arrays.push(Arc::downgrade(array));
    }

    /// Makes room if need be: first from spare copies, and then from the latest arrays that CPUs
    /// can see, which have longest to wait for their readers.
    fn allocate<T>(&mut self, mut take: impl FnMut() -> Result<T, Mishap>) -> Result<T, Mishap> {
        let mut taken = take();
        if matches!(taken, Err(Mishap::NoRoom)) {
            self.evict(Store::is_at_home);
            taken = take();
        }
        let mut latest_first = (0..self.arrays.len()).rev();
        while matches!(taken, Err(Mishap::NoRoom))
            && let Some(position) = latest_first.next()
        {
            let is_open =
                |array: &Arc<Store>| array.resident(self.run).is_some_and(|it| it.is_open());
            if let Some(array) = self.arrays[position].upgrade().filter(is_open) {
                array.bring_home();
                array.change(self.run, |used| used.resident = None);
                self.clock = self.clock.saturating_add(self.costs.copy_ns(array.bytes()) as u64);
                self.arrays.remove(position);
                taken = take();
            }
        }
        taken
    }

    /// Forgets copies. A job or a CPU that uses one keeps its memory until it is done.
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
