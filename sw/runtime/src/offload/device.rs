//! What the runtime needs of accelerators, whether they exist or are modelled.

use std::ops::Range;
use std::sync::Arc;

use ferrogate_driver::{self as driver, Sealed};
use ferrogate_spec::design::Design;

use super::Trip;
use super::block::{Memory, Sheet};
use crate::Error;
use crate::store::Store;

/// Why something could not be done on a device.
pub(crate) enum Mishap {
    /// DMA memory is full.
    NoRoom,
    /// A job was refused or failed. A CPU can still do the work.
    Job(String),
    /// The run cannot go on.
    Fatal(Error),
}

impl From<driver::Error> for Mishap {
    fn from(error: driver::Error) -> Self {
        match error {
            driver::Error::OutOfMemory { .. } => Self::NoRoom,
            driver::Error::Bus(_) => Self::Fatal(Error::from_bus(error)),
            _ => Self::Job(error.to_string()),
        }
    }
}

/// Each unit ends its jobs in the order in which it got them. Times are nanoseconds.
pub(crate) trait Device {
    fn design(&self) -> &Design;

    /// The most bytes that one piece of memory could have now.
    fn room(&self) -> usize;

    fn now(&self) -> u64;

    /// Memory that holds `arrays`, one after another.
    fn upload(&mut self, arrays: &[&Arc<Store>]) -> Result<Memory, Mishap>;

    /// Memory for a job to fill, and whether a CPU has left changes to it in the cache.
    fn reserve(&mut self, words: usize) -> Result<(Memory, bool), Mishap>;

    /// Memory for a CPU to fill, unless such memory already takes half of all there is.
    fn draft(&mut self, words: usize) -> Option<Sheet>;

    /// Syncs the cache for what a job wrote, and gives the words if there really are any.
    fn open(&mut self, memory: &Memory) -> Result<Option<Sealed<u32>>, Error>;

    fn submit(&mut self, trip: &Trip) -> Result<(), Mishap>;

    /// Lets time pass until a job ends, or for `timeout` at most.
    fn wait(&mut self, timeout: u64) -> Result<(), Error>;

    /// Whether any job has yet to end.
    fn is_busy(&self) -> bool;

    /// Whether the oldest job on `unit` has ended.
    fn has_ended(&self, unit: usize) -> bool;

    /// Takes that job, which is the one of `trip`. Gives the times of its submission and its end.
    fn retire(&mut self, trip: &mut Trip) -> Result<Range<u64>, Mishap>;
}
