//! Applications in virtual time.
//!
//! Only one thread runs at any moment: an application until it blocks, or else the [`Machine`].
//! So the host's scheduler has no say, and the clock moves only when all applications are blocked.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use super::machine::Machine;
use super::nanoseconds;
use super::room::Room;
use crate::context::Dispatch;
use crate::offload::Device;
use crate::runtime::{Ended, Running};
use crate::scheduler::Scheduler;
use crate::store::Store;
use crate::task::Pending;
use crate::{Error, Launch, Statistics};

/// What an application did in one turn.
struct Turn {
    submitted: Vec<Pending>,
    /// The output that it is blocked on, unless it has ended.
    awaits: Option<Arc<Store>>,
}

/// An application's end of its link to the machine.
struct Link {
    submitted: RefCell<Vec<Pending>>,
    turns: Sender<Turn>,
    resume: Receiver<()>,
    cpus: usize,
}

impl Link {
    fn end_turn(&self, awaits: Option<Arc<Store>>) {
        // If the machine has stopped, the tasks are dropped and their handles say so.
        let _ = self.turns.send(Turn { submitted: self.submitted.take(), awaits });
    }
}

impl Dispatch for Link {
    fn submit(&self, tasks: &mut dyn Iterator<Item = Pending>, _: bool) {
        self.submitted.borrow_mut().extend(tasks);
    }

    fn cpus(&self) -> usize {
        self.cpus
    }

    fn block_on(&self, output: &Arc<Store>) {
        if output.outcome().is_none() {
            self.end_turn(Some(Arc::clone(output)));
            let _ = self.resume.recv();
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.end_turn(None);
    }
}

/// The machine's end of that link.
struct App<'scope, R> {
    started: u64,
    share: usize,
    turns: Receiver<Turn>,
    resume: Sender<()>,
    thread: Running<'scope, R>,
}

pub(crate) fn run<R: Send>(
    scheduler: Scheduler,
    device: &mut dyn Device,
    arrivals: Vec<(usize, Launch<R>)>,
) -> Result<(Vec<Ended<R>>, Statistics), Error> {
    thread::scope(|scope| {
        // Made in the scope, so that an error drops them and frees the threads before they are joined.
        let mut machine = Machine::new(scheduler, device);
        let mut blocked: BTreeMap<usize, App<R>> = BTreeMap::new();
        let mut arrivals = VecDeque::from(arrivals);
        let mut woken = VecDeque::new();
        let (mut room, mut results) = (Room::default(), Vec::new());
        loop {
            let now = machine.now();
            let scheduler = &mut machine.scheduler;
            woken.extend(scheduler.books.woken.drain(..));
            let next = arrivals.front().filter(|(_, next)| room.fits(next));
            let alarm = next.map(|(_, next)| nanoseconds(next.arrival));
            let is_due = alarm.is_some_and(|alarm| alarm <= now);
            let (number, app) = if let Some((number, app)) =
                woken.pop_front().and_then(|app| blocked.remove_entry(&app))
            {
                let _ = app.resume.send(());
                (number, app)
            } else if let Some((number, launch)) = arrivals.pop_front_if(|_| is_due) {
                let ((to_machine, turns), (resume, from_machine)) = (channel(), channel());
                let (submitted, cpus) = (RefCell::default(), scheduler.cpus());
                let link = Link { submitted, turns: to_machine, resume: from_machine, cpus };
                let share = room.enter(&launch);
                let thread = launch.spawn(scope, scheduler.run(), number, link)?;
                (number, App { started: now, share, turns, resume, thread })
            } else if machine.advance(alarm)? {
                continue;
            } else {
                return Ok((results, machine.close()?));
            };

            let Turn { submitted, awaits } = app.turns.recv().map_err(|_| Error::Stopped)?;
            if let Some(output) = awaits {
                scheduler.books.wake_on(number, output);
                blocked.insert(number, app);
            } else {
                scheduler.books.app(number, app.started..now);
                room.leave(app.share);
                results.push(app.thread.join());
            }
            submitted.into_iter().for_each(|task| scheduler.admit(task, now));
        }
    })
}
