//! The owner of a design's units and of their DMA memory.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytemuck::Pod;
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::registers::Fault;

use crate::buffer::bytes;
use crate::control::Control;
use crate::job::Outcome;
use crate::pool::{Block, Pool};
use crate::queue::{Limits, Queue};
use crate::{
    Buffer, Bus, Counters, Draft, Error, Failure, Job, Lines, Plan, Region, Sealed, Ticket, Timing,
};

const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_millis(5);

trait OwnedBus: Bus + Any + Send {}

impl<B: Bus + Any + Send> OwnedBus for B {}

/// Runs jobs on the units of one design, which it knows by their [`Unit::index`].
///
/// A job owns its memory from [`submit`](Self::submit) until the driver has seen the unit let go of
/// it. Caches are synced only when a buffer really passes between the CPU and the units, so a chain
/// of jobs costs none. Dropping the driver aborts what still runs.
pub struct Driver {
    bus: Box<dyn OwnedBus>,
    design: Design,
    pool: Arc<Pool>,
    queues: Vec<Queue>,
    limits: Limits,
    /// The first start and last finish since [`Driver::take_cycles`].
    span: Option<Timing>,
}

impl Driver {
    /// Checks that `bus` leads to `design`, and stops any job that an earlier owner left running.
    pub fn open(mut bus: impl Bus + Send + 'static, design: &Design) -> Result<Self, Error> {
        let clock_period_ns = design.clock_period_ns().into();
        let limits = Limits { stall_timeout: DEFAULT_STALL_TIMEOUT, clock_period_ns };
        let mut queues = Vec::new();
        for unit in &design.units {
            let control = Control::identify(&mut bus, design, unit)?;
            let queue = Queue::open(&mut bus, control, limits)?;
            if queue.is_stuck() {
                // It could be writing anywhere in the pool.
                return Err(Error::Stuck { unit: unit.name.clone() });
            }
            queues.push(queue);
        }
        let pool = Pool::new(bus.dma_range());
        Ok(Self { bus: Box::new(bus), design: design.clone(), pool, queues, limits, span: None })
    }

    /// The design that it drives.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// The unit with that index.
    pub fn unit(&self, index: usize) -> Result<&Unit, Error> {
        self.design.units.get(index).ok_or_else(|| self.no_unit(format!("unit with index {index}")))
    }

    /// The bus, if it is a `B`.
    pub fn bus<B: Bus + 'static>(&mut self) -> Option<&mut B> {
        (&mut *self.bus as &mut dyn Any).downcast_mut()
    }

    /// The time on the bus's clock.
    pub fn now(&self) -> Duration {
        self.bus.now()
    }

    /// Sets how long memory may stall a job before it times out. It starts at 5 ms.
    pub fn set_patience(&mut self, stall_timeout: Duration) {
        self.limits.stall_timeout = stall_timeout;
    }

    /// The size in bytes of the largest buffer that would fit now.
    pub fn room(&self) -> usize {
        self.pool.largest_gap()
    }

    /// A buffer that holds whatever its memory held before. As an output it needs no cache sync.
    pub fn reserve<T>(&mut self, length: usize) -> Result<Buffer<T>, Error> {
        self.pool.take(size::<T>(length)).map(Buffer::new)
    }

    /// A buffer that any thread can fill in place. It holds whatever its memory held before.
    /// Drafts have only the upper half of DMA memory.
    pub fn draft<T: Pod>(&mut self, length: usize) -> Result<Draft<T>, Error> {
        self.pool.take_from_the_top(size::<T>(length)).map(|block| self.draft_in(block))
    }

    /// The same from anywhere in DMA memory, for a buffer that a job is sure to read.
    pub fn draft_input<T: Pod>(&mut self, length: usize) -> Result<Draft<T>, Error> {
        self.pool.take(size::<T>(length)).map(|block| self.draft_in(block))
    }

    /// Lets any thread read in place a buffer that no job is writing. It never changes again.
    pub fn seal<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<Sealed<T>, Error> {
        self.read(buffer)?;
        let mut sealed = self.lend(buffer);
        sealed.loan.freeze();
        Ok(sealed)
    }

    /// A buffer of `length` zeros.
    pub fn alloc<T: Pod>(&mut self, length: usize) -> Result<Buffer<T>, Error> {
        let mut buffer = self.reserve(length)?;
        bytemuck::fill_zeroes(self.write(&mut buffer)?);
        Ok(buffer)
    }

    /// A buffer that holds a copy of `data`.
    pub fn upload<T: Pod>(&mut self, data: &[T]) -> Result<Buffer<T>, Error> {
        let mut buffer = self.reserve(data.len())?;
        self.write(&mut buffer)?.copy_from_slice(data);
        Ok(buffer)
    }

    /// The contents of a buffer that no job is writing.
    pub fn read<T: Pod>(&mut self, buffer: &Buffer<T>) -> Result<&[T], Error> {
        let block = &buffer.block;
        self.check_free(|plan| plan.outputs.iter().any(|region| is_in(region, block)))?;
        Ok(bytemuck::cast_slice(self.contents(block)?))
    }

    /// The contents of a buffer that no job is using, to change.
    pub fn write<T: Pod>(&mut self, buffer: &mut Buffer<T>) -> Result<&mut [T], Error> {
        let block = &buffer.block;
        self.check_free(|plan| plan.regions().any(|region| is_in(region, block)))?;
        let words = self.contents(block)?;
        block.dirty.store(true, Relaxed);
        Ok(bytemuck::cast_slice_mut(words))
    }

    /// The first unit that can run `job`.
    pub fn unit_for(&self, job: &dyn Job) -> Result<usize, Error> {
        let mut error = self.no_unit(format!("{} unit", job.kernel().name));
        for unit in self.design.units.iter().filter(|unit| unit.kernel == job.kernel()) {
            match Plan::of(job, unit) {
                Ok(_) => return Ok(unit.index),
                Err(refusal) => error = refusal.into(),
            }
        }
        Err(error)
    }

    /// Whether [`submit`](Self::submit) would queue a job on `unit` without waiting.
    pub fn has_room(&self, unit: usize) -> bool {
        self.queues.get(unit).is_some_and(Queue::has_room)
    }

    /// Checks `job` and queues it on `unit`, waiting first if the unit already holds two. Jobs in
    /// flight may share inputs, but none may write what another uses.
    pub fn submit(&mut self, unit: usize, job: &dyn Job) -> Result<Ticket, Error> {
        let plan = Plan::of(job, self.unit(unit)?)?;
        plan.regions().try_for_each(|region| self.check_own(&region.block))?;
        plan.outputs.iter().try_for_each(|output| check_unsealed(&output.block))?;
        if self.queues[unit].is_stuck() {
            self.queues[unit].watch(&mut *self.bus, self.limits)?;
        }
        self.check_free(|other| plan.conflicts_with(other))?;
        while !self.has_room(unit) {
            self.check_not_stuck(unit)?;
            self.poll(Duration::MAX)?;
        }

        // Outputs too: a changed line that the cache evicted later would overwrite the result.
        for Region { block, .. } in plan.regions() {
            if block.dirty.load(Relaxed) {
                self.bus.sync_for_device(block.lines.clone())?;
                block.dirty.store(false, Relaxed);
            }
        }
        plan.outputs.iter().for_each(|output| output.block.stale.store(true, Relaxed));

        let outcome = Outcome::default();
        let started = self.queues[unit].start(&mut *self.bus, plan, Arc::clone(&outcome))?;
        self.span.get_or_insert(Timing { started, finished: started });
        Ok(Ticket { unit, outcome })
    }

    /// Waits for a job to end. After a fault the unit is ready for the next job.
    pub fn wait(&mut self, Ticket { unit, outcome }: Ticket) -> Result<Timing, Error> {
        loop {
            match outcome.get() {
                Some(Ok(timing)) => return Ok(*timing),
                Some(Err(failure)) => {
                    let (unit, failure) = (self.unit(unit)?.name.clone(), failure.clone());
                    return Err(Error::Failed { unit, failure });
                }
                None if self.queues.iter().any(|queue| queue.holds(&outcome)) => {
                    self.poll(Duration::MAX)?;
                }
                None => return Err(Error::Foreign),
            }
        }
    }

    /// Submits `job` to `unit` and waits for it.
    pub fn run(&mut self, unit: usize, job: &dyn Job) -> Result<Timing, Error> {
        let ticket = self.submit(unit, job)?;
        self.wait(ticket)
    }

    /// Waits up to `timeout` for news from any unit, and ends the jobs that it concerns. It may
    /// return early with none, and does so at once if no job is running.
    pub fn poll(&mut self, timeout: Duration) -> Result<(), Error> {
        let (bus, limits) = (&mut *self.bus, self.limits);
        if let Some(due) = self.queues.iter().filter_map(|queue| queue.next_watch(limits)).min() {
            let running = self.queues.iter().rev().map(Queue::is_running);
            let lines = running.fold(0, |lines, running| lines << 1 | Lines::from(running));
            let raised = bus.wait(lines, timeout.min(due.saturating_sub(bus.now())))?;
            let seen = bus.now();
            for (unit, queue) in self.queues.iter_mut().enumerate() {
                if raised >> unit & 1 == 1
                    && let Some(finished) = queue.service(bus, limits, seen)?
                    && let Some(span) = &mut self.span
                {
                    span.finished = span.finished.max(finished);
                }
            }
        }
        Ok(self.queues.iter_mut().try_for_each(|queue| queue.watch(bus, limits))?)
    }

    /// Stops the jobs on `unit`. Each ends with a failure, unless it was done already.
    pub fn abort(&mut self, unit: usize) -> Result<(), Error> {
        self.unit(unit)?;
        self.queues[unit].stop(&mut *self.bus, self.limits, Failure::Fault(Fault::Aborted))?;
        self.check_not_stuck(unit)
    }

    /// Reads the counters of `unit`.
    pub fn counters(&mut self, unit: usize) -> Result<Counters, Error> {
        self.unit(unit)?;
        Ok(self.queues[unit].control.counters(&mut *self.bus)?)
    }

    /// The cycles from the write that started the first job to the interrupt for the last, over the
    /// jobs since the previous call.
    pub fn take_cycles(&mut self) -> u64 {
        let span = self.span.take().map_or(Duration::ZERO, |span| span.finished - span.started);
        (span.as_nanos() / u128::from(self.limits.clock_period_ns)) as u64
    }

    fn draft_in<T>(&mut self, block: Block) -> Draft<T> {
        block.dirty.store(true, Relaxed);
        Draft(self.lend(&Buffer::new(block)))
    }

    fn lend<T>(&mut self, buffer: &Buffer<T>) -> Sealed<T> {
        let block = &buffer.block;
        block.sealed.store(true, Relaxed);
        Sealed { loan: self.bus.lend(block.bytes()), buffer: Buffer::new(Arc::clone(block)) }
    }

    fn contents(&mut self, block: &Block) -> Result<&mut [u32], Error> {
        self.check_own(block)?;
        check_unsealed(block)?;
        if block.stale.load(Relaxed) {
            self.bus.sync_for_cpu(block.lines.clone())?;
            block.stale.store(false, Relaxed);
        }
        Ok(self.bus.memory(block.bytes()))
    }

    fn check_own(&self, block: &Block) -> Result<(), Error> {
        if Arc::ptr_eq(&block.pool, &self.pool) { Ok(()) } else { Err(Error::Foreign) }
    }

    fn check_free(&self, is_in_the_way: impl Fn(&Plan) -> bool) -> Result<(), Error> {
        match self.queues.iter().position(|queue| queue.plans().any(&is_in_the_way)) {
            Some(unit) => Err(Error::InUse { unit: self.design.units[unit].name.clone() }),
            None => Ok(()),
        }
    }

    fn check_not_stuck(&self, unit: usize) -> Result<(), Error> {
        match self.queues[unit].is_stuck() {
            true => Err(Error::Stuck { unit: self.design.units[unit].name.clone() }),
            false => Ok(()),
        }
    }

    fn no_unit(&self, wanted: String) -> Error {
        Error::NoUnit { design: self.design.name.clone(), wanted }
    }
}

fn size<T>(length: usize) -> usize {
    usize::try_from(bytes::<T>(length)).unwrap_or(usize::MAX)
}

fn check_unsealed(block: &Block) -> Result<(), Error> {
    if block.sealed.load(Relaxed) { Err(Error::Sealed) } else { Ok(()) }
}

fn is_in(region: &Region, block: &Arc<Block>) -> bool {
    Arc::ptr_eq(&region.block, block)
}

impl Drop for Driver {
    fn drop(&mut self) {
        for unit in 0..self.queues.len() {
            if self.queues[unit].is_running() {
                // Nobody is left to tell, and the next `open` checks the unit again.
                let _ = self.abort(unit);
            }
        }
    }
}
