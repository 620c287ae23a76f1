//! The part of each step that needs the device.
//!
//! A job writes only memory that is fresh, and its outputs come to exist only if it succeeds. So
//! whatever a failed job did, the inputs are intact for a CPU to start again.

use std::collections::VecDeque;

use ferrogate_spec::registers::QUEUE_DEPTH;

use super::memory::MemoryManager;
use crate::costs::Costs;
use crate::device::{Device, Fault};
use crate::error::Error;
use crate::executor::{Action, Job, Step};
use crate::store::RunId;

pub(crate) struct Accelerators<'a> {
    device: Box<dyn Device + 'a>,
    memory: MemoryManager,
    units: Vec<Unit>,
    /// The jobs that are over, and that the executor has yet to hear of.
    ended: Vec<Job>,
}

/// The launched jobs of one accelerator.
#[derive(Default)]
struct Unit {
    /// Those that its own queue has no room for.
    waiting: VecDeque<Job>,
    running: VecDeque<Job>,
    /// When its last job ended, by the device's clock.
    free_since_ns: u64,
}

impl<'a> Accelerators<'a> {
    pub fn new(device: Box<dyn Device + 'a>, run: RunId, costs: Costs) -> Self {
        let units = device.design().units.iter().map(|_| Unit::default()).collect();
        Self { device, memory: MemoryManager::new(run, costs), units, ended: Vec::new() }
    }

    pub fn now(&self) -> u64 {
        self.device.now()
    }

    /// Begins a step: finds it memory and syncs what it reads. The modelled time of that, and of
    /// its uploads, is added to its cost.
    pub fn prepare(&mut self, step: &mut Step) -> Result<(), Error> {
        let (device, memory) = (&mut *self.device, &mut self.memory);
        memory.clock_ns = step.start_ns;
        match &mut step.action {
            Action::Retire(job) => self.refill(job.accelerator)?,
            Action::Launch { job: Some(job), .. } => {
                let unit = &device.design().units[job.accelerator];
                if job.tasks[0].demand(unit, job.tasks.len()).is_some() {
                    job.operands = memory.stage(device, job).unwrap_or_default();
                }
            }
            Action::Sync(job) => {
                job.outputs().try_for_each(|it| memory.sync_for_cpu(device, it))?
            }
            Action::Compute { task, .. } => memory.prepare(device, task)?,
            Action::Round | Action::Launch { .. } => {}
        }
        let transfer_ns = self.memory.clock_ns - step.start_ns;
        step.cost_ns = step.cost_ns.saturating_add(transfer_ns);
        step.transfer_ns += transfer_ns;
        Ok(())
    }

    /// Ends a step: takes its job, if that has its operands, and starts it as soon as its unit has room.
    pub fn launch(&mut self, step: &mut Step) -> Result<(), Error> {
        if let Action::Launch { accelerator, job } = &mut step.action
            && let Some(job) = job.take_if(|job| !job.operands.is_empty())
        {
            let job = Job { transfer_ns: step.transfer_ns, ..job };
            self.units[*accelerator].waiting.push_back(job);
            self.refill(*accelerator)?;
        }
        Ok(())
    }

    /// Lets time pass until a job ends, or for `timeout_ns` at most.
    pub fn wait(&mut self, timeout_ns: u64) -> Result<(), Error> {
        self.device.wait(timeout_ns)
    }

    /// Whether the device has a job yet to end. If it has none, waiting on it passes no time.
    pub fn is_working(&self) -> bool {
        let mut units = self.units.iter().enumerate();
        units.any(|(index, unit)| !unit.running.is_empty() && !self.device.has_ended(index))
    }

    /// Gives the jobs that are over, each with its outcome.
    pub fn take_ended(&mut self) -> Result<Vec<Job>, Error> {
        for (index, Unit { running, free_since_ns, .. }) in self.units.iter_mut().enumerate() {
            while let Some(mut job) = running.pop_front_if(|_| self.device.has_ended(index)) {
                job.outcome = match self.device.retire(&mut job) {
                    Ok(span) => {
                        self.memory.record_outputs(&job);
                        let start = std::mem::replace(free_since_ns, span.end).max(span.start);
                        Ok(span.end.saturating_sub(start))
                    }
                    Err(Fault::Job(cause)) => Err(cause),
                    Err(Fault::Fatal(error)) => return Err(error),
                };
                self.ended.push(job);
            }
        }
        Ok(std::mem::take(&mut self.ended))
    }

    /// Moves the arrays that outlive the run to the host, and frees all DMA memory.
    pub fn close(mut self) -> Result<(), Error> {
        self.memory.move_all_to_host(&mut *self.device)
    }

    fn refill(&mut self, accelerator: usize) -> Result<(), Error> {
        let Unit { waiting, running, .. } = &mut self.units[accelerator];
        while let Some(job) = waiting.pop_front_if(|_| running.len() < QUEUE_DEPTH) {
            match self.device.submit(&job) {
                Ok(()) => running.push_back(job),
                Err(Fault::Job(cause)) => self.ended.push(Job { outcome: Err(cause), ..job }),
                Err(Fault::Fatal(error)) => return Err(error),
            }
        }
        Ok(())
    }
}
