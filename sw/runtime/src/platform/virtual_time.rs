//! Applications in virtual time.
//!
//! Only one thread runs at any moment: an application until it blocks, or else the [`Machine`].
//! So the host's scheduler has no say, and the clock moves only when all applications are blocked.

use std::collections::{BTreeMap, VecDeque};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use ferrogate_driver::Driver;

use super::machine::{Machine, nanoseconds};
use crate::context::Dispatch;
use crate::runtime::{Ended, Running};
use crate::scheduler::{Pending, Scheduler};
use crate::{Error, Launch, Statistics};

enum Request {
    Submit(Pending),
    BlockOn(u64),
}

/// An application's end of its link to the machine. Hanging up means that it has ended.
struct Link {
    requests: Sender<Request>,
    resume: Receiver<()>,
}

// If the machine has stopped, the task is dropped and its handle says so.
impl Dispatch for Link {
    fn submit(&self, pending: Pending, _: bool) {
        let _ = self.requests.send(Request::Submit(pending));
    }

    fn block_on(&self, task: u64) {
        let _ = self.requests.send(Request::BlockOn(task));
        let _ = self.resume.recv();
    }
}

/// The machine's end of that link.
struct App<'scope, R> {
    requests: Receiver<Request>,
    resume: Sender<()>,
    thread: Running<'scope, R>,
}

impl<R> App<'_, R> {
    /// Gathers its tasks until it blocks on one, which is returned, or ends.
    fn run_until_blocked(&self, ready: &mut Vec<Pending>) -> Option<u64> {
        loop {
            match self.requests.recv().ok()? {
                Request::Submit(pending) => ready.push(pending),
                Request::BlockOn(task) => return Some(task),
            }
        }
    }
}

pub(crate) fn run<R: Send>(
    scheduler: Scheduler,
    driver: &mut Driver,
    arrivals: Vec<(usize, Launch<R>)>,
) -> Result<(Vec<Ended<R>>, Statistics), Error> {
    thread::scope(|scope| {
        // Made in the scope, so that an error drops them and frees the threads before they are joined.
        let mut machine = Machine::new(scheduler, driver);
        let mut blocked: BTreeMap<(usize, u64), App<R>> = BTreeMap::new();
        let mut arrivals = VecDeque::from(arrivals);
        let mut results = Vec::new();
        loop {
            let mut ready = Vec::new();
            let ended_tasks = machine.take_ended();
            let mut woken: VecDeque<_> =
                ended_tasks.iter().filter_map(|task| blocked.remove_entry(task)).collect();
            loop {
                let is_due = |(_, launch): &mut (usize, Launch<R>)| {
                    nanoseconds(launch.arrival) <= machine.now()
                };
                let (number, app) = if let Some(((number, _), app)) = woken.pop_front() {
                    let _ = app.resume.send(());
                    (number, app)
                } else if let Some((number, launch)) = arrivals.pop_front_if(is_due) {
                    let ((to_machine, requests), (resume, from_machine)) = (channel(), channel());
                    let link = Link { requests: to_machine, resume: from_machine };
                    (number, App { requests, resume, thread: launch.spawn(scope, number, link)? })
                } else {
                    break;
                };
                match app.run_until_blocked(&mut ready) {
                    Some(task) => drop(blocked.insert((number, task), app)),
                    None => results.push(app.thread.join()),
                }
            }
            machine.place(ready);
            let next_arrival = arrivals.front().map(|(_, launch)| nanoseconds(launch.arrival));
            if !machine.advance(next_arrival)? {
                return Ok((results, machine.into_statistics()));
            }
        }
    })
}
