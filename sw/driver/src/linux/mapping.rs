//! A device's memory, mapped into this process. All of the driver's `unsafe` code is here.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use memmap2::{MmapOptions, MmapRaw};

use super::Problem;
use super::system::open_device;

/// Hardware changes it unseen, and it may be strongly ordered: then each access is one bus
/// transfer, and an unaligned one faults. Hence whole, aligned, volatile words.
#[derive(Debug)]
pub(super) struct Mapping {
    map: MmapRaw,
    pub file: File,
}

impl Mapping {
    pub fn new(path: &Path, offset: u32, bytes: u32) -> Result<Self, Problem> {
        let file = open_device(path)?;
        let map = MmapOptions::new().offset(offset.into()).len(bytes as usize).map_raw(&file);
        Ok(Self { map: map.map_err(Problem::with(path))?, file })
    }

    pub fn read<T: Pod>(&self, offset: u32) -> T {
        // SAFETY: the place is aligned and mapped, and any bits are a `T`.
        unsafe { self.place::<T>(offset, 1).read_volatile() }
    }

    pub fn write<T: Pod>(&mut self, offset: u32, value: T) {
        // SAFETY: the place is aligned and mapped, and no reference to it is alive.
        unsafe { self.place::<T>(offset, 1).write_volatile(value) }
    }

    /// Only for memory that is mapped cached, and that no unit is writing.
    pub fn words(&mut self, bytes: Range<u32>) -> &mut [u32] {
        let count = bytes.len() / size_of::<u32>();
        // SAFETY: the words are aligned and mapped, and borrowed from `self`. The driver asks for
        // none that a job writes, and can start no job while it lends them out.
        unsafe { std::slice::from_raw_parts_mut(self.place(bytes.start, count), count) }
    }

    fn place<T>(&self, offset: u32, count: usize) -> *mut T {
        let room = self.map.len().checked_sub(offset as usize);
        let place = self.map.as_mut_ptr().wrapping_add(offset as usize).cast::<T>();
        assert!(place.is_aligned() && room.is_some_and(|room| count <= room / size_of::<T>()));
        place
    }
}
