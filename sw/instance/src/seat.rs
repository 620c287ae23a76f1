//! An instance's place at the daemon: where its tasks go, its turns on the CPUs, and its records.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{process, thread};

use bytemuck::Zeroable;
use ferrogate_runtime::policy::{Ready, Target};
use ferrogate_runtime::remote::{Call, Catalogue, Outline, SharedPlacement};
use ferrogate_runtime::{Placement, Policy};
use ferrogate_spec::design::Design;
use ferrogate_spec::registers::MAX_UNITS;
use rustc_hash::FxHashMap;

use crate::cpus::Cpus;
use crate::journal::Written;
use crate::wire::{self, Said};
use crate::{Entry, Journal, Shared, lock};

/// The most kinds of task whose estimates are kept.
const KNOWN_OUTLINES: usize = 1024;
const PAUSE_FOR_JOURNAL: Duration = Duration::from_micros(200);

/// What all instances share.
#[derive(Zeroable)]
#[repr(C)]
pub struct Commons {
    placement: SharedPlacement,
    cpus: Cpus,
    /// For each accelerator, the process that has it to itself, or 0.
    holders: [AtomicU32; MAX_UNITS],
}

impl Commons {
    /// Has all instances but one place nothing on the accelerators whose bits are in `units`.
    pub fn reserve(&self, units: u32, process: u32) {
        let held = self.holders.iter().enumerate().filter(|(unit, _)| units >> unit & 1 == 1);
        held.for_each(|(_, holder)| holder.store(process, Relaxed));
    }

    /// Frees what a process held when it ended.
    pub fn reclaim(&self, process: u32) {
        self.cpus.reclaim(Some(process));
        let held = self.holders.iter().filter(|holder| holder.load(Relaxed) == process);
        held.for_each(|holder| holder.store(0, Relaxed));
    }

    /// Starts afresh, for when no instance is running.
    pub fn clear(&self) {
        self.cpus.reclaim(None);
        self.placement.clear();
        self.holders.iter().for_each(|holder| holder.store(0, Relaxed));
    }
}

/// What is the same for every instance of a daemon.
pub struct Setup {
    /// The tasks that the daemon can do.
    pub catalogue: Catalogue,
    /// What picks the unit for each task.
    pub policy: &'static dyn Policy,
    /// The source of its random choices.
    pub seed: u64,
    /// The number of CPUs.
    pub cpus: usize,
    /// The most threads with which one instance uses them.
    pub workers: usize,
    /// The accelerators, if there are any.
    pub design: Option<Design>,
    /// The positions of those that are to stay idle.
    pub unused: Vec<usize>,
    /// When the wall clock started. With none time is virtual, and the daemon places every task.
    pub origin: Option<Instant>,
    /// The load and the CPUs.
    pub commons: Shared<Commons>,
}

impl Setup {
    fn now(&self) -> u64 {
        self.origin.map_or(0, |origin| origin.elapsed().as_nanos() as u64)
    }
}

/// Where a task goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    /// To a CPU, if it is free this one, for about that long.
    Here { cpu: usize, cost_ns: u64 },
    /// To the daemon, with its unit and batch if it has been placed.
    Away(Option<(usize, usize)>),
}

/// A task's number, and when it was submitted and placed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ticket {
    pub number: u64,
    pub submitted_ns: u64,
    pub placed_ns: u64,
}

/// One instance's link to its daemon.
pub struct Seat {
    pub(crate) setup: &'static Setup,
    /// The link itself.
    pub socket: UnixStream,
    /// Keeps messages apart.
    speaking: Mutex<()>,
    journal: Shared<Journal>,
    writing: Mutex<()>,
    process: u32,
    idle: Placement,
    estimates: Mutex<FxHashMap<Outline, Ready>>,
}

impl Seat {
    /// That of this process.
    pub fn new(setup: &'static Setup, socket: UnixStream, journal: Shared<Journal>) -> Self {
        let accelerators = setup.design.as_ref().map_or(&[][..], |design| &design.units);
        Self {
            setup,
            socket,
            speaking: Mutex::default(),
            journal,
            writing: Mutex::default(),
            process: process::id(),
            idle: Placement::new(setup.cpus, accelerators, setup.seed),
            estimates: Mutex::default(),
        }
    }

    /// Notes that the application's code begins.
    pub fn begin(&self) {
        self.journal.note_start(self.now());
    }

    /// Notes that it has ended.
    pub fn end(&self) {
        if process::id() == self.process {
            self.journal.note_end(self.now());
        }
    }

    /// Tells the daemon something. Without a daemon the process cannot go on, and ends.
    pub fn say(&self, messages: impl IntoIterator<Item = Said>) {
        let _speaking = lock(&self.speaking);
        for message in messages {
            (&self.socket)
                .write_all(&wire::encode(&message))
                .unwrap_or_else(|cause| cut_off(&cause));
        }
    }

    pub(crate) fn now(&self) -> u64 {
        self.setup.now()
    }

    /// Whether any task can go to the daemon.
    pub(crate) fn can_send(&self) -> bool {
        self.setup.origin.is_none() || self.setup.design.is_some()
    }

    pub(crate) fn ticket(&self, number: u64) -> Ticket {
        self.journal.note_calls(number + 1);
        Ticket { number, submitted_ns: self.now(), placed_ns: 0 }
    }

    /// Holds a round. Gives each call's position with its route, in the order of the queues.
    pub(crate) fn place<'c>(
        &self,
        calls: impl Iterator<Item = &'c dyn Call>,
        now: u64,
    ) -> Vec<(usize, Route)> {
        if self.setup.origin.is_none() {
            return (0..calls.count()).map(|call| (call, Route::Away(None))).collect();
        }
        let outlines: Vec<_> = calls.map(|call| call.outline(&self.setup.catalogue)).collect();
        let (mut groups, mut spans) = (Vec::new(), Vec::new());
        let mut end = 0;
        for like in outlines.chunk_by(PartialEq::eq) {
            let mut group = Ready { count: like.len(), ..self.estimate(&like[0]) };
            for (offload, holder) in group.offloads.iter_mut().zip(&self.setup.commons.holders) {
                offload.take_if(|_| ![0, self.process].contains(&holder.load(Relaxed)));
            }
            groups.push(group);
            spans.push(end..end + like.len());
            end += like.len();
        }

        let Setup { commons, policy, cpus, .. } = self.setup;
        let mut routes = Vec::with_capacity(end);
        let here = |cpu, group: usize| Route::Here {
            cpu,
            cost_ns: groups.get(group).map_or(0, |group| group.cpu_ns as u64),
        };
        for assignment in commons.placement.assign(*policy, &groups, &self.idle, now) {
            let route = match assignment.target {
                Target::Unit(unit) if unit >= *cpus => Route::Away(Some((unit, assignment.batch))),
                Target::Unit(cpu) => here(cpu, assignment.group),
                Target::AnyCpu => here(0, assignment.group),
            };
            let calls = spans.get_mut(assignment.group).into_iter().flatten();
            routes.extend(calls.take(assignment.count).map(|call| (call, route)));
        }
        // What a policy leaves out is still done.
        for (group, calls) in spans.into_iter().enumerate() {
            routes.extend(calls.map(|call| (call, here(0, group))));
        }
        routes
    }

    /// Runs a call on this thread as soon as a CPU is free. `ready` is 1 if it had its own round.
    pub(crate) fn run(&self, call: &mut dyn Call, preferred: usize, ticket: Ticket, ready: u32) {
        let cpus = &self.setup.commons.cpus;
        let cpu = cpus.take(self.process, preferred, self.setup.cpus);
        let start_ns = self.now();
        self.journal.note_running(|| call.run());
        let stop_ns = self.now();
        cpus.give_back(self.process, cpu, stop_ns - start_ns);

        let Ticket { number, submitted_ns, placed_ns } = ticket;
        let cpu = cpu as u32 + 1;
        let name = Entry::name_of(call.name());
        self.record(Entry {
            ready,
            cpu,
            task: number,
            submitted_ns,
            placed_ns,
            start_ns,
            stop_ns,
            name,
        });
    }

    pub(crate) fn record_round(&self, ready: usize, submitted_ns: u64, placed_ns: u64) {
        if self.setup.origin.is_some() {
            self.record(Entry { ready: ready as u32, submitted_ns, placed_ns, ..Entry::default() });
        }
    }

    fn record(&self, entry: Entry) {
        loop {
            let written = {
                let _writing = lock(&self.writing);
                self.journal.write(entry)
            };
            match written {
                Written::Quietly => return,
                Written::AtHalfWay => return self.say([Said::Journal]),
                Written::NotAtAll => thread::sleep(PAUSE_FOR_JOURNAL),
            }
        }
    }

    fn estimate(&self, outline: &Outline) -> Ready {
        let mut estimates = lock(&self.estimates);
        if let Some(known) = estimates.get(outline) {
            return known.clone();
        } else if estimates.len() == KNOWN_OUTLINES {
            estimates.clear();
        }
        let mut estimate = self.setup.catalogue.estimate(outline, self.setup.design.as_ref());
        for &unit in &self.setup.unused {
            estimate.offloads.get_mut(unit).map(Option::take);
        }
        estimates.insert(outline.clone(), estimate.clone());
        estimate
    }
}

pub(crate) fn cut_off(cause: &std::io::Error) -> ! {
    eprintln!("error: this instance has lost its link to the daemon: {cause}");
    process::exit(1)
}
