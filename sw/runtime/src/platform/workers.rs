//! The state that real threads share, and the CPU workers among them. Idle threads sleep.

use std::collections::VecDeque;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use super::nanoseconds;
use super::room::Room;
use crate::scheduler::{Account, Scheduler};
use crate::task::Pending;
use crate::{Error, Launch, Statistics};

pub(super) struct Workers<'a> {
    state: Mutex<State<'a>>,
    /// One for each CPU's worker, and a last for the thread that drives the accelerators.
    bells: Vec<Condvar>,
    /// Rung when an instance ends, or the run is cut short.
    alarm: Condvar,
    began: Instant,
}

pub(super) struct State<'a> {
    pub scheduler: Scheduler<'a>,
    /// Tasks that the driver's thread has to ready for a CPU, and where to send each back.
    pub unprepared: VecDeque<(Pending, SyncSender<Pending>)>,
    room: Room,
    /// Each CPU is a slot, which its worker or a calling thread holds while it runs a task.
    taken: Vec<bool>,
    /// Who is waiting for a bell.
    asleep: Vec<bool>,
    /// No more tasks will come.
    closing: bool,
    /// Why the run was cut short.
    failure: Option<Error>,
}

pub(super) type Guard<'s, 'a> = MutexGuard<'s, State<'a>>;

impl State<'_> {
    pub fn is_over(&self) -> bool {
        self.failure.is_some() || self.closing && self.scheduler.is_idle()
    }
}

/// Cuts the run short if its thread panics, since others may be waiting for that thread.
pub(super) struct Watch<'s, 'a>(pub &'s Workers<'a>);

impl Drop for Watch<'_, '_> {
    fn drop(&mut self) {
        if thread::panicking() {
            self.0.fail(Error::Stopped);
        }
    }
}

impl<'a> Workers<'a> {
    pub fn new(scheduler: Scheduler<'a>) -> Self {
        let cpus = scheduler.cpus();
        let state = State {
            scheduler,
            unprepared: VecDeque::new(),
            room: Room::default(),
            taken: vec![false; cpus],
            asleep: vec![false; cpus + 1],
            closing: false,
            failure: None,
        };
        let bells = (0..=cpus).map(|_| Condvar::new()).collect();
        Self { state: state.into(), bells, alarm: Condvar::new(), began: Instant::now() }
    }

    pub fn lock(&self) -> Guard<'_, 'a> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> u64 {
        nanoseconds(self.began.elapsed())
    }

    pub fn close(&self) {
        let mut state = self.lock();
        state.closing = true;
        self.ring(&mut state);
    }

    pub fn fail(&self, error: Error) {
        let mut state = self.lock();
        state.failure.get_or_insert(error);
        self.ring(&mut state);
        self.alarm.notify_one();
    }

    /// Waits until an instance is due and there is room for it, and gives its share of that.
    /// Gives nothing if the run is cut short.
    pub fn enter<R>(&self, launch: &Launch<R>) -> Option<usize> {
        let rest = launch.arrival.saturating_sub(self.began.elapsed());
        let due = self.alarm.wait_timeout_while(self.lock(), rest, |state| !state.is_over());
        let is_full = |state: &mut State| !state.is_over() && !state.room.fits(launch);
        let mut state = self.alarm.wait_while(due.ok()?.0, is_full).ok()?;
        (!state.is_over()).then(|| state.room.enter(launch))
    }

    /// Hears that an instance has ended.
    pub fn leave(&self, app: usize, started: u64, share: usize) {
        let mut state = self.lock();
        state.scheduler.books.app(app, started..self.now());
        state.room.leave(share);
        self.alarm.notify_one();
    }

    pub fn outcome(&self) -> Result<Statistics, Error> {
        let mut state = self.lock();
        state
            .failure
            .take()
            .map_or_else(|| Ok(std::mem::take(&mut state.scheduler.books.statistics)), Err)
    }

    /// Takes an application's tasks. One that it `will_wait` for runs here if its CPU is free.
    pub fn submit(&self, tasks: &mut dyn Iterator<Item = Pending>, will_wait: bool) {
        let _watch = Watch(self);
        let mut state = self.lock();
        let (now, mut last) = (self.now(), std::ptr::null());
        for task in tasks {
            last = Arc::as_ptr(&task.output.0);
            state.scheduler.admit(task, now);
        }
        let now = self.hold_rounds(&mut state, now);
        let is_next_on = |cpu: &usize| {
            let next = state.scheduler.peek(*cpu);
            !state.taken[*cpu] && next.is_some_and(|task| Arc::as_ptr(&task.output.0) == last)
        };
        if will_wait && let Some(cpu) = (0..state.taken.len()).find(is_next_on) {
            state = self.run_next(state, cpu, now);
        }
        self.ring(&mut state);
    }

    /// The life of a CPU's worker.
    pub fn work(&self, cpu: usize) {
        let _watch = Watch(self);
        let mut state = self.lock();
        while !state.is_over() {
            state = match !state.taken[cpu] && state.scheduler.peek(cpu).is_some() {
                true => self.run_next(state, cpu, self.now()),
                false => self.sleep(state, cpu),
            };
        }
        self.ring(&mut state);
    }

    /// Waits for a bell, after ringing for whoever has something to do.
    pub fn sleep<'s>(&'s self, mut state: Guard<'s, 'a>, bell: usize) -> Guard<'s, 'a> {
        self.ring(&mut state);
        state.asleep[bell] = true;
        let rung = self.bells[bell].wait_while(state, |state| state.asleep[bell]);
        rung.unwrap_or_else(PoisonError::into_inner)
    }

    /// Places what is ready, starting at `now`. Returns the time afterwards.
    pub fn hold_rounds(&self, state: &mut State, mut now: u64) -> u64 {
        while state.scheduler.wants_round() {
            state.scheduler.begin_round(now);
            let span = now..self.now();
            now = span.end;
            state.scheduler.end_round(span);
        }
        now
    }

    /// Wakes the threads that have something to do.
    pub fn ring(&self, state: &mut State) {
        if state.failure.is_some() {
            state.scheduler.abandon();
            state.unprepared.clear();
        }
        let (over, cpus) = (state.is_over(), state.taken.len());
        let State { scheduler, unprepared, taken, asleep, .. } = state;
        let mut unclaimed = scheduler.shared.len();
        for (thread, bell) in self.bells.iter().enumerate() {
            let has_work = if thread == cpus {
                !unprepared.is_empty()
                    || scheduler.queues[cpus..].iter().any(|queue| !queue.is_empty())
            } else {
                let claims = !taken[thread] && scheduler.queues[thread].is_empty() && unclaimed > 0;
                unclaimed -= usize::from(claims);
                claims || !taken[thread] && !scheduler.queues[thread].is_empty()
            };
            if (has_work || over) && std::mem::take(&mut asleep[thread]) {
                bell.notify_one();
            }
        }
    }

    /// Runs the next task of `cpu` on this thread, without the lock.
    fn run_next<'s>(&'s self, mut state: Guard<'s, 'a>, cpu: usize, start: u64) -> Guard<'s, 'a> {
        let Some(mut task) = state.scheduler.take(cpu) else { return state };
        state.taken[cpu] = true;
        self.hold_rounds(&mut state, start);
        let mut computing = start;
        if state.scheduler.queues.len() > state.taken.len()
            && task.needs_preparing(state.scheduler.run())
        {
            let (done, prepared) = sync_channel(1);
            state.unprepared.push_back((task, done));
            self.ring(&mut state);
            drop(state);
            // It is lost only if the run has failed.
            let Ok(prepared) = prepared.recv() else { return self.lock() };
            (task, computing) = (prepared, self.now());
        } else {
            self.ring(&mut state);
            drop(state);
        }

        let is_copy = task.fetched_bytes() > 0;
        let (outcome, end) = (task.run_on_cpu(), self.now());
        let computing = if is_copy { end } else { computing };
        let (copy_ns, compute_ns) = (computing - start, end - computing);

        let mut state = self.lock();
        state.taken[cpu] = false;
        let account = Account { unit: cpu, span_ns: start..end, copy_ns, compute_ns, merged: 1 };
        state.scheduler.finish(task, outcome, account);
        if state.scheduler.wants_round() {
            self.hold_rounds(&mut state, self.now());
        }
        state
    }
}
