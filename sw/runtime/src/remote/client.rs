//! An application's side of its session. It sends tasks, and runs those that it is told to.
//!
//! Whichever thread has nothing else to do reads the next update. So a blocked application runs its
//! own stages, and needs no other thread.

use std::any::Any;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};

use ferrogate_spec::registers::DMA_MEMORY;
use rustc_hash::FxHashMap;

use super::catalogue::{Catalogue, Outline};
use super::message::{Item, Kind, Request, Run, Submission, Update};
use crate::costs::Costs;
use crate::error::Error;
use crate::lock;
use crate::store::{Export, Store};
use crate::task::RawTask;

/// The way to a [`Session`](super::Session). Without it the process cannot go on, so neither returns
/// if it is broken.
pub trait Link: Sync {
    /// Passes a request on.
    fn send(&self, request: Request);

    /// Waits for the next update.
    fn receive(&self) -> Update;
}

pub(super) struct Client {
    link: &'static dyn Link,
    catalogue: &'static Catalogue,
    costs: Costs,
    state: Mutex<State>,
    /// Notified when an update has been read or dealt with.
    changed: Condvar,
}

struct State {
    outbox: Vec<Item>,
    pending: FxHashMap<u64, Pending>,
    ids: u64,
    /// The numbers of the arrays that have been dropped.
    freed: (Sender<u64>, Receiver<u64>),
    updates: u64,
    is_reading: bool,
    /// The threads that are dealing with an update.
    working: usize,
}

/// A task that has been sent, and has not ended.
enum Pending {
    Here(Box<RawTask>),
    /// The service runs it. This is its output, unless nobody wants that any more.
    There(Weak<Store>),
}

type Guard<'a> = MutexGuard<'a, State>;

impl Client {
    pub fn new(link: &'static dyn Link, catalogue: &'static Catalogue, costs: Costs) -> Self {
        let state = State {
            outbox: Vec::new(),
            pending: FxHashMap::default(),
            ids: 0,
            freed: channel(),
            updates: 0,
            is_reading: false,
            working: 0,
        };
        Self { link, catalogue, costs, state: state.into(), changed: Condvar::new() }
    }

    /// That of a task that the service can run.
    pub fn outline(&self, task: &RawTask) -> Option<Outline> {
        let routine = task.work.routine().filter(|_| task.bytes() <= DMA_MEMORY.len())?;
        self.catalogue.outline(&**routine as &dyn Any)
    }

    /// Queues tasks for the next request.
    pub fn submit(&self, tasks: impl Iterator<Item = Box<RawTask>>) {
        let mut state = lock(&self.state);
        for mut task in tasks {
            let kind = match self.outline(&task) {
                Some(outline) => Kind::Routine(outline),
                None if task.is_fetch() => Kind::Fetch,
                None => Kind::Call { cpu_ns: task.work.cpu_ns(&self.costs) as u64 },
            };
            let is_routine = matches!(kind, Kind::Routine(_));
            // A task whose inputs did not suit it never reached the service.
            let unknown = task.inputs.iter().filter(|input| input.export.get().is_none());
            if let Some(error) = unknown.filter_map(|input| input.wait().err()).next() {
                task.output.settle(Err(error));
                continue;
            }
            let inputs = task.inputs.iter().map(|input| state.declare(input, is_routine)).collect();
            let id = state.export(&task.output, is_routine);
            let (number, name, pin) = (task.number, task.name.clone(), task.pin);
            let output_bytes = task.output.bytes;
            let submission = Submission { id, number, name, kind, inputs, output_bytes, pin };
            state.outbox.push(Item::Submit(submission));
            let output = task.output.0.take_if(|_| is_routine);
            let there = output.map(|output| Pending::There(Arc::downgrade(&output)));
            state.pending.insert(id, there.unwrap_or_else(|| Pending::Here(task)));
        }
    }

    /// Sends what is queued. The application may be about to wait, by means of its own.
    pub fn flush(&self) {
        let mut state = lock(&self.state);
        let updates = state.updates;
        state.outbox.push(Item::Blocked { updates, is_certain: false });
        self.send(&mut state);
    }

    /// Serves until the task of that output has ended.
    pub fn wait_for(&self, output: &Store) {
        if let Some(export) = output.export.get().filter(|_| output.outcome().is_none()) {
            lock(&self.state).outbox.push(Item::Await(export.id));
            self.serve_until(|_| output.outcome().is_some());
        }
    }

    /// Serves until fewer than that many tasks have yet to end.
    pub fn wait_for_room(&self, tasks: usize) {
        self.serve_until(|state| state.pending.len() < tasks);
    }

    /// Serves until every task has ended.
    pub fn drain(&self) {
        let mut state = lock(&self.state);
        let State { outbox, pending, .. } = &mut *state;
        outbox.extend(pending.keys().copied().map(Item::Await));
        drop(state);
        self.serve_until(|state| state.pending.is_empty() && state.working == 0);
    }

    /// Serves for as long as the process lives.
    pub fn work(&self) {
        self.serve(|_| false, |_| true);
    }

    /// No update follows a task that another thread ends, so reading then could miss the end.
    fn serve_until(&self, is_done: impl Fn(&State) -> bool) {
        self.serve(is_done, |state| state.working == 0);
    }

    fn serve(&self, is_done: impl Fn(&State) -> bool, may_read: impl Fn(&State) -> bool) {
        let mut state = lock(&self.state);
        while !is_done(&state) {
            if state.working == 0 && !state.pending.is_empty() {
                let updates = state.updates;
                state.outbox.push(Item::Blocked { updates, is_certain: true });
            }
            self.send(&mut state);
            if state.is_reading || !may_read(&state) {
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            state.is_reading = true;
            drop(state);
            let update = self.link.receive();
            state = self.apply(update);
        }
        if state.outbox.iter().any(|item| matches!(item, Item::Done(..))) {
            self.send(&mut state);
        }
    }

    fn send(&self, state: &mut State) {
        if !state.outbox.is_empty() {
            let State { outbox, freed: (_, freed), .. } = state;
            outbox.extend(freed.try_iter().map(Item::Free));
            self.link.send(Request(std::mem::take(outbox)));
        }
    }

    fn apply(&self, Update { ended, run }: Update) -> Guard<'_> {
        let (mut state, mut failed) = (lock(&self.state), Vec::new());
        for (id, outcome) in ended {
            let outcome = outcome.map_err(Error::Invalid);
            match state.pending.remove(&id) {
                Some(Pending::There(output)) => _ = output.upgrade().map(|it| it.settle(outcome)),
                Some(Pending::Here(task)) => failed.push((task, outcome)),
                None => {}
            }
        }
        let run = run.and_then(|Run { id, inputs, wants_output }| {
            let Pending::Here(task) = state.pending.remove(&id)? else { return None };
            for (position, contents) in inputs {
                task.inputs[position].fill(contents.0);
                task.inputs[position].move_to_host();
            }
            Some((id, task, wants_output))
        });
        (state.updates, state.working) = (state.updates + 1, state.working + 1);
        state.is_reading = false;
        self.changed.notify_all();
        drop(state);

        // A body may do much, even as it is dropped.
        for (mut task, outcome) in failed {
            drop(std::mem::take(&mut task.body));
            task.output.settle(outcome);
        }
        if let Some((id, mut task, wants_output)) = run {
            let outcome = task.run_on_cpu();
            let mut state = lock(&self.state);
            task.output.settle(outcome.clone());
            let export = task.output.export.get();
            if export.is_some_and(|it| it.is_shared.fetch_or(wants_output, Relaxed)) || wants_output
            {
                state.fill(id, &task.output);
            }
            state.outbox.push(Item::Done(id, outcome.map_err(|error| error.to_string())));
        }
        let mut state = lock(&self.state);
        state.working -= 1;
        self.changed.notify_all();
        state
    }
}

impl State {
    /// Numbers an array that is new to the service.
    fn export(&mut self, array: &Store, is_shared: bool) -> u64 {
        self.ids += 1;
        let (id, is_shared, freed) = (self.ids, is_shared.into(), self.freed.0.clone());
        array.export.get_or_init(|| Export { id, is_shared, freed }.into()).id
    }

    /// An input's number. If the service `needs_contents`, they are sent as soon as they exist.
    fn declare(&mut self, array: &Store, needs_contents: bool) -> u64 {
        if array.export.get().is_none() {
            let id = self.export(array, false);
            self.outbox.push(Item::Declare(id, array.bytes));
        }
        let Export { id, is_shared, .. } = &**array.export.wait();
        if needs_contents && !is_shared.swap(true, Relaxed) && array.outcome().is_some() {
            self.fill(*id, array);
        }
        *id
    }

    fn fill(&mut self, id: u64, array: &Store) {
        self.outbox.extend(array.contents().map(|contents| Item::Fill(id, contents.into())));
    }
}
