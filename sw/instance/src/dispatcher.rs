//! Takes one process's calls to their ends. Its threads start only when they are needed.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::mpsc::sync_channel;
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{iter, thread};

use ferrogate_runtime::remote::{Call, Host};

use crate::courier::{Courier, Parcel};
use crate::seat::{Route, Ticket};
use crate::wire::Said;
use crate::{Seat, lock};

/// A worker looks for more calls this long before it sleeps. Waking it would take about as long.
const LINGER: Duration = Duration::from_micros(50);
/// A second worker is woken only for more work than this. Less is done sooner by the first alone.
const WORTH_SHARING_NS: u64 = 100_000;

/// The [`Host`] of an instance's process.
pub struct Dispatcher {
    /// Its link to the daemon.
    pub seat: Seat,
    courier: Courier,
    listening: Once,
    calls: AtomicU64,
    /// Calls that were submitted and have not ended.
    unfinished: AtomicUsize,
    queues: Mutex<Queues>,
    /// Rung for a worker.
    bell: Condvar,
    /// Rung when no call is unfinished.
    quiet: Condvar,
}

#[derive(Default)]
struct Queues {
    /// Waiting for a round.
    gathered: VecDeque<(Box<dyn Call>, Ticket)>,
    /// Waiting for a CPU.
    placed: VecDeque<Placed>,
    /// The estimated time of those, and of the calls that are running.
    load_ns: u64,
    workers: usize,
    /// The workers that are about to look at the queues.
    seeking: usize,
    /// Those that sleep undisturbed.
    asleep: usize,
    /// Those that are to wake.
    rung: usize,
}

struct Placed {
    call: Box<dyn Call>,
    ticket: Ticket,
    cpu: usize,
    cost_ns: u64,
}

type Guard = MutexGuard<'static, Queues>;

impl Dispatcher {
    /// It lasts as long as the process, like the threads that it starts.
    pub fn new(seat: Seat) -> &'static Self {
        Box::leak(Box::new(Self {
            seat,
            courier: Courier::default(),
            listening: Once::new(),
            calls: AtomicU64::new(0),
            unfinished: AtomicUsize::new(0),
            queues: Mutex::default(),
            bell: Condvar::new(),
            quiet: Condvar::new(),
        }))
    }

    /// Waits until every submitted call has ended.
    pub fn drain(&self) {
        drop(self.quiet.wait_while(lock(&self.queues), |_| self.unfinished.load(Relaxed) > 0));
    }

    fn ticket(&self) -> Ticket {
        self.seat.ticket(self.calls.fetch_add(1, Relaxed))
    }

    /// Sees to it that a worker will soon look at the queues.
    fn ring(&'static self, queues: &mut Queues) {
        let is_nearly_free = queues.workers > queues.asleep && queues.load_ns < WORTH_SHARING_NS;
        if queues.seeking > 0 || is_nearly_free {
            return;
        }
        if queues.asleep > 0 {
            (queues.asleep, queues.rung, queues.seeking) = (queues.asleep - 1, queues.rung + 1, 1);
            self.bell.notify_one();
        } else if queues.workers < self.seat.setup.workers {
            (queues.workers, queues.seeking) = (queues.workers + 1, 1);
            spawn("dash-worker", || self.work());
        }
    }

    fn wants_round(&self, queues: &Queues) -> bool {
        !queues.gathered.is_empty() && self.courier.has_room()
    }

    fn work(&'static self) {
        let mut queues = lock(&self.queues);
        queues.seeking -= 1;
        loop {
            queues = if self.wants_round(&queues) {
                self.hold_round(queues)
            } else if let Some(Placed { mut call, ticket, cpu, cost_ns }) =
                queues.placed.pop_front()
            {
                if !queues.placed.is_empty() {
                    self.ring(&mut queues);
                }
                drop(queues);
                self.seat.run(&mut *call, cpu, ticket, 0);
                self.end(call);
                let mut queues = lock(&self.queues);
                queues.load_ns = queues.load_ns.wrapping_sub(cost_ns);
                queues
            } else {
                self.seek(queues)
            };
        }
    }

    /// Waits until there may be something to do.
    fn seek(&'static self, mut queues: Guard) -> Guard {
        queues.seeking += 1;
        let (calls, began) = (self.calls.load(Relaxed), Instant::now());
        let is_quiet = || self.calls.load(Relaxed) == calls;
        drop(queues);
        while is_quiet() && began.elapsed() < LINGER {
            thread::yield_now();
        }
        queues = lock(&self.queues);
        if queues.placed.is_empty() && !self.wants_round(&queues) {
            (queues.seeking, queues.asleep) = (queues.seeking - 1, queues.asleep + 1);
            let rung = self.bell.wait_while(queues, |queues| queues.rung == 0);
            queues = rung.unwrap_or_else(PoisonError::into_inner);
            queues.rung -= 1;
        }
        queues.seeking -= 1;
        queues
    }

    /// Places the gathered calls, and sends off those that go to the daemon.
    fn hold_round(&'static self, mut queues: Guard) -> Guard {
        let count =
            self.courier.room_for(&self.seat, queues.gathered.iter().map(|(call, _)| &**call));
        let mut calls: Vec<_> = queues.gathered.drain(..count).map(Some).collect();
        drop(queues);

        let began_ns = self.seat.now();
        let routes = self.seat.place(calls.iter().flatten().map(|(call, _)| &**call), began_ns);
        let placed_ns = self.seat.now();
        self.seat.record_round(count, began_ns, placed_ns);

        let (mut queues, mut away) = (lock(&self.queues), Vec::new());
        for (position, route) in routes {
            let Some((call, ticket)) = calls[position].take() else { continue };
            match route {
                Route::Here { cpu, cost_ns } => {
                    let ticket = Ticket { placed_ns, ..ticket };
                    queues.load_ns = queues.load_ns.wrapping_add(cost_ns);
                    queues.placed.push_back(Placed { call, ticket, cpu, cost_ns });
                }
                Route::Away(placed) => away.push((call, ticket.number, placed)),
            }
        }
        if away.is_empty() {
            return queues;
        }
        drop(queues);
        self.send(away.into_iter().map(|(mut call, number, placed)| {
            self.courier.post(number, placed, Parcel::of(&*call, &self.seat), move |output| {
                Courier::unpack(&mut *call, output);
                self.end(call);
            })
        }));
        lock(&self.queues)
    }

    fn send(&'static self, parcels: impl Iterator<Item = Said>) {
        let deliver = || {
            self.courier.deliver(&self.seat, || self.follow_up());
        };
        self.listening.call_once(|| spawn("dash-replies", deliver));
        self.seat.say(parcels.chain([Said::Waiting]));
    }

    /// Sends what replies have made ready, which must arrive before virtual time moves on. With
    /// nothing to wait for, the application's own code is next, and time stands still for that.
    fn follow_up(&'static self) {
        let mut queues = lock(&self.queues);
        if self.wants_round(&queues) {
            queues = self.hold_round(queues);
        }
        if !queues.placed.is_empty() {
            self.ring(&mut queues);
        }
        drop(queues);
        if self.courier.is_awaiting() {
            self.seat.say([Said::Waiting]);
        }
    }

    fn end(&self, call: Box<dyn Call>) {
        // This may submit more, so the count does not touch zero between them.
        drop(call);
        if self.unfinished.fetch_sub(1, Relaxed) == 1 {
            let _queues = lock(&self.queues);
            self.quiet.notify_all();
        }
    }
}

/// The name must begin with `dash-`, which tells our threads from the application's.
fn spawn(name: &str, body: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(body).expect("the system gives a thread");
}

impl Host for Dispatcher {
    fn cpus(&self) -> usize {
        self.seat.setup.cpus
    }

    fn call(&'static self, call: &mut dyn Call) {
        let mut ticket = self.ticket();
        let (_, route) = self.seat.place(iter::once(&*call), ticket.submitted_ns)[0];
        ticket.placed_ns = self.seat.now();
        match route {
            Route::Here { cpu, .. } => self.seat.run(call, cpu, ticket, 1),
            Route::Away(placed) => {
                self.seat.record_round(1, ticket.submitted_ns, ticket.placed_ns);
                let (reply, replied) = sync_channel(1);
                let (parcel, recipient) =
                    (Parcel::of(call, &self.seat), move |output| drop(reply.send(output)));
                self.send(iter::once(self.courier.post(ticket.number, placed, parcel, recipient)));
                Courier::unpack(call, replied.recv().ok().flatten());
            }
        }
    }

    fn submit(&'static self, call: Box<dyn Call>) {
        self.unfinished.fetch_add(1, Relaxed);
        let mut queues = lock(&self.queues);
        queues.gathered.push_back((call, self.ticket()));
        self.ring(&mut queues);
    }
}
