//! Tasks on real threads in real time. Idle workers sleep.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use crate::context::Dispatch;
use crate::runtime::{Ended, Running};
use crate::scheduler::{Pending, Scheduler};
use crate::{Error, Launch, Statistics};

struct Workers<'a> {
    state: Mutex<State<'a>>,
    /// One per CPU: it may have something to do.
    news: Vec<Condvar>,
    began: Instant,
}

struct State<'a> {
    scheduler: Scheduler<'a>,
    /// Each CPU is a slot, which its worker or a calling thread holds while it runs a task.
    taken: Vec<bool>,
    closing: bool,
}

type Guard<'s, 'a> = MutexGuard<'s, State<'a>>;

pub(crate) fn run<'a, R: Send>(
    scheduler: Scheduler,
    arrivals: Vec<(usize, Launch<'a, R>)>,
) -> Result<(Vec<Ended<R>>, Statistics), Error> {
    let cpus = scheduler.cpus;
    let workers = &Workers {
        state: Mutex::new(State { scheduler, taken: vec![false; cpus], closing: false }),
        news: (0..cpus).map(|_| Condvar::new()).collect(),
        began: Instant::now(),
    };
    let results = thread::scope(|scope| {
        let mut apps = Vec::new();
        let start_worker = |cpu| {
            let builder = thread::Builder::new().name(format!("cpu{}", cpu + 1));
            builder.spawn_scoped(scope, move || workers.work(cpu)).map(drop).map_err(Error::Thread)
        };
        let start_app = |(app, launch): (usize, Launch<'a, R>)| {
            thread::sleep(launch.arrival.saturating_sub(workers.began.elapsed()));
            launch.spawn(scope, app, workers).map(|running| apps.push(running))
        };
        let started = (0..cpus).try_for_each(start_worker);
        let started = started.and_then(|()| arrivals.into_iter().try_for_each(start_app));
        let results = apps.into_iter().map(Running::join).collect();
        workers.lock().closing = true;
        workers.news.iter().for_each(Condvar::notify_one);
        started.map(|()| results)
    })?;
    Ok((results, std::mem::take(&mut workers.lock().scheduler.statistics)))
}

impl<'a> Workers<'a> {
    fn lock(&self) -> Guard<'_, 'a> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn now(&self) -> u64 {
        self.began.elapsed().as_nanos() as u64
    }

    fn work(&self, cpu: usize) {
        let mut state = self.lock();
        loop {
            if state.can_start(cpu) {
                state = self.run_next(state, cpu);
            } else if state.closing {
                return;
            } else {
                state = self.news[cpu].wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }

    /// Runs the first task on the queue of `cpu` on this thread, without the lock.
    fn run_next<'s>(&'s self, mut state: Guard<'s, 'a>, cpu: usize) -> Guard<'s, 'a> {
        let Some(Pending { task, receipt }) = state.scheduler.queues[cpu].pop_front() else {
            return state;
        };
        state.taken[cpu] = true;
        drop(state);
        let start = self.now();
        let result = task.run_on_cpu();
        let span = start..self.now();
        let mut state = self.lock();
        state.taken[cpu] = false;
        state.scheduler.record(cpu, &receipt, span);
        receipt.deliver(result);
        state
    }
}

impl State<'_> {
    fn can_start(&self, cpu: usize) -> bool {
        !self.taken[cpu] && !self.scheduler.queues[cpu].is_empty()
    }
}

impl Dispatch for &Workers<'_> {
    fn submit(&self, pending: Pending, will_wait: bool) {
        let own = (pending.receipt.app, pending.receipt.task);
        let mut state = self.lock();
        for (receipt, error) in state.scheduler.place(self.now(), vec![pending]) {
            receipt.deliver(Err(error));
        }
        let is_own = |Pending { receipt, .. }: &Pending| (receipt.app, receipt.task) == own;
        let queues = &state.scheduler.queues;
        // Behind another task, it needs no help: whoever runs that one sees to the next.
        let Some(cpu) = queues.iter().position(|queue| queue.front().is_some_and(is_own)) else {
            return;
        };
        if will_wait && state.can_start(cpu) {
            state = self.run_next(state, cpu);
        }
        if state.can_start(cpu) {
            self.news[cpu].notify_one();
        }
    }
}
