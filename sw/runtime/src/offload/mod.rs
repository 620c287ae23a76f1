//! Takes tasks through accelerators: *staged* into DMA memory, *launched*, and *collected*.
//!
//! A job writes only memory that is fresh, and its outputs come to exist only if it succeeds. So
//! whatever a failed job did, the inputs are intact for a CPU to start again.

mod batch;
mod block;
mod device;
mod driven;
mod memory;
mod model;
mod ports;
mod progress;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use batch::Batch;
pub(crate) use block::{Canvas, Resident};
pub(crate) use device::Device;
pub(crate) use driven::Driven;
use ferrogate_spec::registers::QUEUE_DEPTH;
pub(crate) use model::Model;

use self::batch::Layout;
use self::device::Mishap;
use self::memory::Residents;
use crate::routine::AnyRoutine;
use crate::scheduler::{Due, Scheduler};
use crate::store::{RunId, Store};
use crate::task::{Order, Pending, Work};
use crate::{Demand, Error};

/// Where the first task of a job has an operand, and the words from one task's to the next.
pub(crate) struct Operand {
    first: Resident,
    stride: usize,
}

/// Tasks on their way through an accelerator, as one job.
pub(crate) struct Trip {
    pub accelerator: usize,
    pub tasks: Vec<Pending>,
    pub demand: Demand,
    pub started_ns: u64,
    /// The time of its copies so far, by the platform's clock.
    pub copy_ns: u64,
    /// The same by the cost model.
    pub modelled_copy_ns: u64,
    routine: Arc<dyn AnyRoutine>,
    inputs: Vec<Operand>,
    output: Operand,
}

/// A trip that is over.
pub(crate) struct Landing {
    pub trip: Trip,
    /// The unit's time, or why the job failed.
    pub outcome: Result<u64, String>,
}

/// What came of staging a batch.
pub(crate) enum Staged {
    Trip(Trip),
    /// There is no room or no job for these tasks, so a CPU has to do them.
    Refused(Vec<Pending>),
}

/// The trips of one accelerator.
#[derive(Default)]
struct Lane {
    /// From being taken off the queue to being collected.
    trips: usize,
    waiting: VecDeque<Trip>,
    running: VecDeque<Trip>,
    /// When its last job ended, by the device's clock.
    free_since: u64,
}

impl Lane {
    /// It may be as many trips ahead of its running job as there are CPUs to stage them. A pinned
    /// task waits for those being staged, which it could otherwise overtake.
    fn has_room_for(&self, task: &Pending, cpus: usize) -> bool {
        let staging = self.trips - self.waiting.len() - self.running.len();
        self.trips <= cpus && (task.receipt.pin.is_none() || staging == 0)
    }
}

pub(crate) struct Offloader<'a> {
    pub device: &'a mut dyn Device,
    run: RunId,
    residents: Residents,
    lanes: Vec<Lane>,
    /// The trips whose jobs the device refused.
    aborted: VecDeque<Landing>,
}

impl<'a> Offloader<'a> {
    pub fn new(device: &'a mut dyn Device, scheduler: &Scheduler) -> Self {
        let run = scheduler.run();
        Self {
            lanes: device.design().units.iter().map(|_| Lane::default()).collect(),
            residents: Residents::new(run, scheduler.estimator.costs.clone()),
            aborted: VecDeque::new(),
            device,
            run,
        }
    }

    /// Of the batches that are due `by` then, takes the next for the accelerator that is closest to
    /// running dry.
    pub fn next_batch(&mut self, scheduler: &mut Scheduler, by: Due) -> Option<(usize, Batch)> {
        let cpus = scheduler.cpus();
        let lanes = self.lanes.iter_mut().zip(&mut scheduler.queues[cpus..]).enumerate();
        let (accelerator, (lane, queue)) = lanes
            .filter(|(_, (lane, queue))| {
                queue
                    .front()
                    .is_some_and(|next| next.receipt.due <= by && lane.has_room_for(next, cpus))
            })
            .min_by_key(|(_, (lane, _))| lane.trips)?;
        lane.trips += 1;
        Some((accelerator, Batch::take(queue, self.run)?))
    }

    /// Puts a batch's inputs in DMA memory, and finds room for its outputs.
    pub fn stage(&mut self, accelerator: usize, batch: Batch, now: u64) -> Result<Staged, Error> {
        let unit = &self.device.design().units[accelerator];
        if let Work::Routine(routine) = batch.tasks[0].work.clone()
            && let Some(demand) = routine.demand(unit, batch.tasks.len())
        {
            match self.operands(&batch) {
                Ok((inputs, output)) => {
                    return Ok(Staged::Trip(Trip {
                        accelerator,
                        tasks: batch.tasks,
                        demand,
                        started_ns: now,
                        copy_ns: 0,
                        modelled_copy_ns: 0,
                        routine,
                        inputs,
                        output,
                    }));
                }
                Err(Mishap::Fatal(error)) => return Err(error),
                Err(Mishap::NoRoom | Mishap::Job(_)) => {}
            }
        }
        self.lanes[accelerator].trips -= 1;
        Ok(Staged::Refused(batch.tasks))
    }

    /// Starts a trip's job as soon as its unit has room.
    pub fn launch(&mut self, trip: Trip) -> Result<(), Error> {
        let accelerator = trip.accelerator;
        self.lanes[accelerator].waiting.push_back(trip);
        self.refill(accelerator)
    }

    /// Ends a trip, if the job of any has ended.
    pub fn collect(&mut self) -> Result<Option<Landing>, Error> {
        let ended = (0..self.lanes.len()).find(|&accelerator| self.device.has_ended(accelerator));
        let Some(mut trip) = ended.and_then(|unit| self.lanes[unit].running.pop_front()) else {
            return Ok(self.aborted.pop_front());
        };
        let lane = &mut self.lanes[trip.accelerator];
        lane.trips -= 1;
        let outcome = match self.device.retire(&mut trip) {
            Ok(span) => {
                let turn = std::mem::replace(&mut lane.free_since, span.end).max(span.start);
                Ok(span.end.saturating_sub(turn))
            }
            Err(mishap) => Err(cause(mishap)?),
        };
        self.refill(trip.accelerator)?;
        if outcome.is_ok() {
            self.residents.enter(trip.outputs(), &trip.output.first);
        }
        Ok(Some(Landing { trip, outcome }))
    }

    /// Whether a CPU waits for any of its outputs, which should then be opened before it lands.
    pub fn is_awaited(&self, landing: &Landing) -> bool {
        landing.outcome.is_ok() && landing.trip.outputs().any(|it| it.is_wanted_at_home(self.run))
    }

    /// Lets CPUs read its outputs in place.
    pub fn open(&mut self, landing: &Landing) -> Result<(), Error> {
        landing.trip.outputs().try_for_each(|output| self.residents.open(self.device, output))
    }

    /// Whether [`collect`](Self::collect) has something to give.
    pub fn has_landing(&self) -> bool {
        !self.aborted.is_empty() || (0..self.lanes.len()).any(|unit| self.device.has_ended(unit))
    }

    /// Readies a task for a CPU: its inputs to be read in place, and memory for its output.
    pub fn prepare(&mut self, task: &mut Order) -> Result<(), Error> {
        task.inputs.iter().try_for_each(|input| self.residents.open(self.device, input))?;
        if task.is_for_a_job(self.run) {
            task.canvas = self.residents.canvas(self.device, &task.output.0).map(Box::new);
        }
        Ok(())
    }

    /// In virtual time, says when the next step of a core begins.
    pub fn set_clock(&mut self, now: u64) {
        self.residents.set_clock(now);
    }

    /// The modelled time of the copies and syncs since the last call, and of waiting for other cores'.
    pub fn take_copy_ns(&mut self) -> u64 {
        self.residents.take_copy_ns()
    }

    /// Brings home the arrays that outlive the run, and frees all DMA memory.
    pub fn close(mut self) -> Result<(), Error> {
        self.residents.fetch_all(self.device)
    }

    fn operands(
        &mut self,
        Batch { tasks, layouts }: &Batch,
    ) -> Result<(Vec<Operand>, Operand), Mishap> {
        // Held from the start, so that making room for one operand cannot free another.
        let held: Vec<_> = tasks[0].inputs.iter().map(|input| input.resident(self.run)).collect();
        let stride = tasks[0].output.0.words;
        let output =
            Operand { first: self.residents.reserve(self.device, stride * tasks.len())?, stride };
        let input = |(position, (layout, held)): (usize, (&Layout, Option<Resident>))| {
            let array = &tasks[0].inputs[position];
            let stride = match *layout {
                Layout::Shared => 0,
                Layout::Spaced(stride) => stride,
                Layout::Gathered => {
                    let arrays: Vec<_> = tasks.iter().map(|task| &task.inputs[position]).collect();
                    let first = self.residents.upload(self.device, &arrays)?;
                    return Ok(Operand { first, stride: array.words });
                }
            };
            let held = held.or_else(|| array.resident(self.run));
            let first = held.map_or_else(|| self.residents.upload(self.device, &[array]), Ok)?;
            self.residents.hand_over(&first.block);
            Ok(Operand { first, stride })
        };
        let inputs = layouts.iter().zip(held).enumerate().map(input);
        Ok((inputs.collect::<Result<_, Mishap>>()?, output))
    }

    fn refill(&mut self, accelerator: usize) -> Result<(), Error> {
        let lane = &mut self.lanes[accelerator];
        while lane.running.len() < QUEUE_DEPTH
            && let Some(trip) = lane.waiting.pop_front()
        {
            match self.device.submit(&trip) {
                Ok(()) => lane.running.push_back(trip),
                Err(mishap) => {
                    lane.trips -= 1;
                    self.aborted.push_back(Landing { trip, outcome: Err(cause(mishap)?) });
                }
            }
        }
        Ok(())
    }
}

impl Trip {
    pub fn due(&self) -> Due {
        self.tasks[0].receipt.due
    }

    fn outputs(&self) -> impl Iterator<Item = &Arc<Store>> {
        self.tasks.iter().map(|task| &task.output.0)
    }

    pub fn add_copies(&mut self, taken_ns: u64, modelled_ns: u64) {
        self.copy_ns += taken_ns;
        self.modelled_copy_ns += modelled_ns;
    }
}

/// The reason to give for a rerun, unless the whole run is over.
fn cause(mishap: Mishap) -> Result<String, Error> {
    match mishap {
        Mishap::NoRoom => Ok("DMA memory is full".to_owned()),
        Mishap::Job(cause) => Ok(cause),
        Mishap::Fatal(error) => Err(error),
    }
}
