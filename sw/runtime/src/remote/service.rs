//! The desk at which other threads leave tasks and alarms for a runtime that serves.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::{Catalogue, Outline};
use crate::platform::nanoseconds;
use crate::store::Store;
use crate::task::{Order, Pending, Work};
use crate::{Event, TaskRecord};

/// How long a [`Hold`] lasts at most, so that one stuck application does not stop the others' time.
const PATIENCE: Duration = Duration::from_secs(1);

/// A task from another process.
#[derive(Debug)]
pub struct Errand {
    /// How it is logged.
    pub label: Label,
    /// What it is.
    pub outline: Outline,
    /// Its routine's inputs.
    pub inputs: Vec<Vec<u32>>,
    /// Its unit and the most tasks in its job, if its own process has placed it.
    pub placed: Option<(usize, usize)>,
    /// A bit for each accelerator that it may not be given to, if it has not been placed.
    pub barred: u32,
}

/// Whose a task is.
#[derive(Clone, Debug)]
pub struct Label {
    /// Its instance's number.
    pub app: usize,
    /// That instance's application.
    pub app_name: String,
    /// Its position among that instance's tasks.
    pub task: u64,
    /// Its name.
    pub name: String,
}

type Reply = Box<dyn FnOnce(Option<Vec<u32>>, Hold) + Send>;
type Ring = Box<dyn FnOnce(Hold) + Send>;

/// Takes work for [`Runtime::serve`](crate::Runtime::serve), from any thread.
pub struct Service {
    catalogue: Catalogue,
    /// When the wall clock started. There is none in virtual time.
    origin: Option<Instant>,
    desk: Mutex<Desk>,
    bell: Condvar,
}

#[derive(Default)]
struct Desk {
    /// Counts the tasks, as a [`Context`](crate::Context) does.
    tasks: u64,
    /// Counts the alarms and holds.
    keys: u64,
    inbox: Vec<Pending>,
    unanswered: FxHashMap<u64, (Label, Arc<Store>, Reply)>,
    alarms: BTreeMap<(u64, u64), Ring>,
    /// When each expires.
    holds: BTreeMap<u64, Instant>,
    virtual_ns: u64,
    closed: bool,
}

impl Desk {
    fn new_key(&mut self) -> u64 {
        self.keys += 1;
        self.keys
    }
}

/// Keeps virtual time still while an application runs its own code.
pub struct Hold {
    service: Arc<Service>,
    key: u64,
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.service.origin.is_none() {
            self.service.change(|desk| desk.holds.remove(&self.key));
        }
    }
}

/// What the runtime is to do next.
pub(super) struct Agenda {
    pub tasks: Vec<Pending>,
    /// Virtual time may move on, but not past this.
    pub alarm: Option<u64>,
}

impl Service {
    /// One whose clock counts from `origin`, or with none is virtual.
    pub fn new(catalogue: Catalogue, origin: Option<Instant>) -> Arc<Self> {
        Arc::new(Self { catalogue, origin, desk: Mutex::default(), bell: Condvar::new() })
    }

    /// The time in nanoseconds.
    pub fn now(&self) -> u64 {
        self.time(&self.desk())
    }

    /// Stops virtual time until it is dropped, or for a second at most.
    pub fn hold(self: &Arc<Self>) -> Hold {
        let mut desk = self.desk();
        let key = desk.new_key();
        if self.origin.is_none() {
            desk.holds.insert(key, Instant::now() + PATIENCE);
        }
        Hold { service: Arc::clone(self), key }
    }

    /// Has `ring` called when that time has come.
    pub fn at(&self, time_ns: u64, ring: impl FnOnce(Hold) + Send + 'static) {
        self.change(|desk| {
            let key = desk.new_key();
            desk.alarms.insert((time_ns, key), Box::new(ring));
        });
    }

    /// Has a task done, and `reply` called with its output. With none, the task is for its own
    /// process to do: it is a stage whose time has now passed, or it could not be done here.
    pub fn submit(
        self: &Arc<Self>,
        errand: Errand,
        reply: impl FnOnce(Option<Vec<u32>>, Hold) + Send + 'static,
    ) {
        let Errand { label, outline, inputs, placed, barred } = errand;
        let inputs = inputs.into_iter().map(Store::holding).collect();
        let Some(mut task) = self.catalogue.open(&outline, inputs) else {
            return reply(None, self.hold());
        };
        task.receipt.barred = barred;
        task.receipt.pin = placed.map(|(unit, _)| unit);
        task.receipt.batch = placed.map_or(0, |(_, batch)| batch);
        let output = Arc::clone(&task.output.0);
        let mut fetch = Order::pending(Work::Fetch, vec![Arc::clone(&output)], 0);
        self.change(|desk| {
            let last_word = LastWord { service: Arc::clone(self), number: desk.tasks };
            fetch.body = Some(Box::new(move |inputs, _| last_word.say(inputs[0])));
            task.receipt.number = desk.tasks;
            desk.unanswered.insert(desk.tasks, (label, output, Box::new(reply)));
            desk.inbox.extend([task, fetch]);
            desk.tasks += 1;
        });
    }

    /// Ends the service. Alarms that are not yet due never ring.
    pub fn close(&self) {
        let dropped = self.change(|desk| {
            desk.closed = true;
            (std::mem::take(&mut desk.alarms), std::mem::take(&mut desk.inbox))
        });
        drop(dropped);
    }

    /// Rings alarms until there are tasks, or until virtual time is free to move and has a reason
    /// to: an alarm, or that the machine `is_busy`. Gives nothing once the service is closed.
    pub(super) fn agenda(self: &Arc<Self>, is_busy: bool) -> Option<Agenda> {
        let mut desk = self.desk();
        while !desk.closed {
            let now = self.time(&desk);
            if let Some(due) = desk.alarms.first_entry().filter(|alarm| alarm.key().0 <= now) {
                let ring = due.remove();
                drop(desk);
                ring(self.hold());
                desk = self.desk();
                continue;
            }
            let alarm = desk.alarms.first_key_value().map(|((time, _), _)| *time);
            let is_virtual = self.origin.is_none();
            let pause = match desk.holds.last_key_value() {
                Some((_, expiry)) if *expiry > Instant::now() => {
                    expiry.duration_since(Instant::now())
                }
                _ if !desk.inbox.is_empty() || is_virtual && (is_busy || alarm.is_some()) => {
                    return Some(Agenda { tasks: std::mem::take(&mut desk.inbox), alarm });
                }
                _ => alarm.map_or(Duration::MAX, |time| Duration::from_nanos(time - now)),
            };
            desk = self.bell.wait_timeout(desk, pause).unwrap_or_else(PoisonError::into_inner).0;
        }
        None
    }

    pub(super) fn advance_to(&self, virtual_ns: u64) {
        let mut desk = self.desk();
        desk.virtual_ns = desk.virtual_ns.max(virtual_ns);
    }

    /// Passes on a task's record under its label, and answers for it if its output is at hand.
    pub(super) fn announce(self: &Arc<Self>, record: TaskRecord, observer: &mut dyn FnMut(Event)) {
        let number = record.task;
        let entry = self
            .desk()
            .unanswered
            .get(&number)
            .map(|(label, output, _)| (label.clone(), Arc::clone(output)));
        let Some((Label { app, app_name, task, name }, output)) = entry else { return };
        self.advance_to(record.span_ns.end);
        observer(Event::Task(TaskRecord { app, app_name: &app_name, task, name: &name, ..record }));
        if output.is_at_home() {
            self.answer(number, || output.contents().map(<[u32]>::to_vec));
        }
    }

    fn answer(self: &Arc<Self>, number: u64, output: impl FnOnce() -> Option<Vec<u32>>) {
        let entry = self.desk().unanswered.remove(&number);
        if let Some((_, _, reply)) = entry {
            reply(output().filter(|words| !words.is_empty()), self.hold());
        }
    }

    fn time(&self, desk: &Desk) -> u64 {
        self.origin.map_or(desk.virtual_ns, |origin| nanoseconds(origin.elapsed()))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Desk) -> T) -> T {
        let changed = change(&mut self.desk());
        self.bell.notify_one();
        changed
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        self.desk.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Answers for a task once its output has been fetched, or else when it has failed.
struct LastWord {
    service: Arc<Service>,
    number: u64,
}

impl LastWord {
    fn say(self, output: &[u32]) {
        self.service.answer(self.number, || Some(output.to_vec()));
    }
}

impl Drop for LastWord {
    fn drop(&mut self) {
        self.service.answer(self.number, || None);
    }
}
