//! Accelerators behind a driver, in simulation or on a board.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ferrogate_driver::{Buffer, Driver, Sealed, Ticket};
use ferrogate_spec::design::Design;

use super::block::{Memory, Sheet};
use super::device::{Device, Mishap};
use super::{Operand, Trip};
use crate::Error;
use crate::platform::nanoseconds;
use crate::store::Store;

pub(crate) struct Driven<'a> {
    driver: &'a mut Driver,
    tickets: Vec<VecDeque<Ticket>>,
}

impl<'a> Driven<'a> {
    pub fn new(driver: &'a mut Driver) -> Self {
        Self { tickets: driver.design().units.iter().map(|_| VecDeque::new()).collect(), driver }
    }
}

fn buffer(memory: &Memory) -> &Buffer<u32> {
    memory.downcast_ref().expect("a run has only its own device's memory")
}

impl Device for Driven<'_> {
    fn design(&self) -> &Design {
        self.driver.design()
    }

    fn room(&self) -> usize {
        self.driver.room()
    }

    fn now(&self) -> u64 {
        nanoseconds(self.driver.now())
    }

    fn upload(&mut self, arrays: &[&Arc<Store>]) -> Result<Memory, Mishap> {
        let mut buffer =
            self.driver.reserve::<u32>(arrays.iter().map(|array| array.words).sum())?;
        let mut rest = self.driver.write(&mut buffer)?;
        for array in arrays {
            let place;
            (place, rest) = rest.split_at_mut(array.words);
            array.contents().inspect(|contents| place.copy_from_slice(contents));
        }
        Ok(Box::new(buffer))
    }

    fn reserve(&mut self, words: usize) -> Result<(Memory, bool), Mishap> {
        let buffer = self.driver.reserve::<u32>(words)?;
        let is_dirty = buffer.is_dirty();
        Ok((Box::new(buffer), is_dirty))
    }

    fn draft(&mut self, words: usize) -> Option<Sheet> {
        self.driver.draft(words).ok().map(Sheet::Real)
    }

    fn open(&mut self, memory: &Memory) -> Result<Option<Sealed<u32>>, Error> {
        self.driver.seal(buffer(memory)).map(Some).map_err(Error::from_bus)
    }

    fn submit(&mut self, trip: &Trip) -> Result<(), Mishap> {
        let tasks = trip.tasks.len();
        let view = |Operand { first, stride }: &Operand| {
            let view = buffer(&first.block.memory).at(first.offset);
            if tasks > 1 { view.stride(*stride) } else { view }
        };
        let job =
            trip.routine.job(trip.inputs.iter().map(view).collect(), view(&trip.output), tasks);
        let ticket = self.driver.submit(trip.accelerator, &*job)?;
        self.tickets[trip.accelerator].push_back(ticket);
        Ok(())
    }

    fn wait(&mut self, timeout: u64) -> Result<(), Error> {
        self.driver.poll(Duration::from_nanos(timeout)).map_err(Error::from_bus)
    }

    fn is_busy(&self) -> bool {
        !self.tickets.iter().flatten().all(Ticket::has_ended)
    }

    fn has_ended(&self, unit: usize) -> bool {
        self.tickets[unit].front().is_some_and(Ticket::has_ended)
    }

    fn retire(&mut self, trip: &mut Trip) -> Result<Range<u64>, Mishap> {
        let ticket = self.tickets[trip.accelerator].pop_front().expect("the trip was submitted");
        let timing = self.driver.wait(ticket)?;
        Ok(nanoseconds(timing.started)..nanoseconds(timing.finished))
    }
}
