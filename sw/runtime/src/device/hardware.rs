//! Accelerators behind a driver, in simulation or on a board.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ferrogate_driver::{Buffer, Driver, Ticket};
use ferrogate_spec::design::Design;

use super::{Device, Fault, Writer};
use crate::block::{Block, Memory};
use crate::error::Error;
use crate::executor::{Job, Operand};
use crate::nanoseconds;

pub(crate) struct Hardware<'a> {
    driver: &'a mut Driver,
    tickets: Vec<VecDeque<Ticket>>,
}

impl<'a> Hardware<'a> {
    pub fn new(driver: &'a mut Driver) -> Self {
        Self { tickets: driver.design().units.iter().map(|_| VecDeque::new()).collect(), driver }
    }
}

fn buffer(block: &Block) -> &Buffer<u32> {
    block.buffer().expect("a run has only its own device's memory")
}

impl Device for Hardware<'_> {
    fn design(&self) -> &Design {
        self.driver.design()
    }

    fn room(&self) -> usize {
        self.driver.room()
    }

    fn now(&self) -> u64 {
        nanoseconds(self.driver.now())
    }

    fn allocate(&mut self, words: usize, writer: Writer) -> Option<Arc<Block>> {
        let draft = match writer {
            Writer::Job => {
                let buffer = self.driver.reserve(words).ok()?;
                let is_dirty = buffer.is_dirty();
                return Some(Block::new(Memory::Buffer(buffer), words, is_dirty));
            }
            Writer::Upload => self.driver.draft_input(words),
            Writer::Task => self.driver.draft(words),
        };
        Some(Block::new(Memory::Draft(Mutex::new(Some(draft.ok()?))), words, true))
    }

    fn sync_for_cpu(&mut self, block: &Block) -> Result<(), Error> {
        let sealed = self.driver.seal(buffer(block)).map_err(Error::from_bus)?;
        block.view.get_or_init(|| Some(sealed));
        Ok(())
    }

    fn submit(&mut self, Job { accelerator, tasks, operands, .. }: &Job) -> Result<(), Fault> {
        let view = |Operand { first, stride }: &Operand| {
            let view = buffer(&first.block).at(first.offset);
            if tasks.len() > 1 { view.stride(*stride) } else { view }
        };
        let (routine, (output, inputs)) =
            tasks[0].work.routine().zip(operands.split_last()).expect("the job has been staged");
        let job = routine.job(inputs.iter().map(view).collect(), view(output), tasks.len());
        self.tickets[*accelerator].push_back(self.driver.submit(*accelerator, &*job)?);
        Ok(())
    }

    fn wait(&mut self, timeout: u64) -> Result<(), Error> {
        self.driver.poll(Duration::from_nanos(timeout)).map_err(Error::from_bus)
    }

    fn has_ended(&self, unit: usize) -> bool {
        self.tickets[unit].front().is_some_and(Ticket::has_ended)
    }

    fn retire(&mut self, job: &mut Job) -> Result<Range<u64>, Fault> {
        let ticket = self.tickets[job.accelerator].pop_front().expect("the job was submitted");
        let timing = self.driver.wait(ticket)?;
        Ok(nanoseconds(timing.started)..nanoseconds(timing.finished))
    }
}
