//! What the runtime needs of accelerators, whether they exist or are modelled.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use ferrogate_driver as driver;
use ferrogate_spec::design::Design;

use super::{Resident, Trip};
use crate::Error;
use crate::store::Store;

/// A piece of DMA memory, of a type that its device knows. Dropping it frees it.
pub(crate) type Memory = Box<dyn Any + Send + Sync>;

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

    /// Memory for a job to fill.
    fn reserve(&mut self, words: usize) -> Result<Memory, Mishap>;

    /// Gives `array` the contents of its copy.
    fn download(&mut self, array: &Store, copy: &Resident) -> Result<(), Error>;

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
