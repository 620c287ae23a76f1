//! Keeps a run's totals, and tells the observer the rest.

use std::ops::Range;
use std::sync::Arc;

use crate::store::Store;
use crate::task::{Pending, Receipt, Work};
use crate::{AppRecord, DrivingRecord, Event, Rerun, RoundRecord, Statistics, TaskRecord};

pub(crate) type Observer<'a> = &'a mut (dyn FnMut(Event) + Send);

/// Where and when a task ran.
pub(crate) struct Account {
    pub unit: usize,
    pub span_ns: Range<u64>,
    pub copy_ns: u64,
    pub compute_ns: u64,
    pub merged: usize,
}

struct App {
    name: String,
    arrival_ns: u64,
    awaits: Option<Arc<Store>>,
}

pub(crate) struct Books<'a> {
    pub statistics: Statistics,
    /// The applications whose wait is over.
    pub woken: Vec<usize>,
    apps: Vec<App>,
    observer: Option<Observer<'a>>,
}

impl<'a> Books<'a> {
    /// `apps` are names and arrival times.
    pub fn new<'n>(
        units: Vec<String>,
        apps: impl Iterator<Item = (&'n str, u64)>,
        observer: Option<Observer<'a>>,
    ) -> Self {
        let tasks_per_unit = units.into_iter().map(|name| (name, 0)).collect();
        let app =
            |(name, arrival_ns): (&str, _)| App { name: name.into(), arrival_ns, awaits: None };
        Self {
            statistics: Statistics { tasks_per_unit, ..Statistics::default() },
            woken: Vec::new(),
            apps: apps.map(app).collect(),
            observer,
        }
    }

    /// Has `app` named in `woken` once this output of its own is settled.
    pub fn wake_on(&mut self, app: usize, output: Arc<Store>) {
        self.apps[app].awaits = Some(output);
    }

    pub fn app(&mut self, app: usize, span_ns: Range<u64>) {
        let App { name, arrival_ns, .. } = &self.apps[app];
        tell(
            &mut self.observer,
            Event::App(AppRecord { app, name, arrival_ns: *arrival_ns, span_ns }),
        );
    }

    pub fn driving(&mut self, cpu: usize, span_ns: Range<u64>) {
        let (cpu, _) = &self.statistics.tasks_per_unit[cpu];
        tell(&mut self.observer, Event::Driving(DrivingRecord { cpu, span_ns }));
    }

    pub(super) fn settled(&mut self, task: &Pending) {
        let app = task.receipt.app;
        if self.apps[app].awaits.take_if(|output| Arc::ptr_eq(output, &task.output.0)).is_some() {
            self.woken.push(app);
        }
    }

    pub(super) fn round(&mut self, ready: usize, span_ns: Range<u64>) {
        tell(&mut self.observer, Event::Round(RoundRecord { ready, span_ns }));
    }

    pub(super) fn task(&mut self, task: &Pending, account: Account) {
        let Account { unit, span_ns, copy_ns, compute_ns, merged } = account;
        let is_fetch = matches!(task.work, Work::Fetch);
        if is_fetch && copy_ns == 0 {
            return;
        }
        // A result is not there until it has been fetched.
        let whole = self.statistics.span_ns.get_or_insert(span_ns.clone());
        *whole = whole.start.min(span_ns.start)..whole.end.max(span_ns.end);
        if is_fetch {
            return self.driving(unit, span_ns);
        }
        let (unit, count) = &mut self.statistics.tasks_per_unit[unit];
        *count += 1;
        let Receipt { app, number, submitted_ns, placed_ns, .. } = task.receipt;
        let record = TaskRecord {
            app,
            app_name: &self.apps[app].name,
            task: number,
            name: task.work.name(),
            unit,
            submitted_ns,
            placed_ns,
            span_ns,
            copy_ns,
            compute_ns,
            merged,
        };
        tell(&mut self.observer, Event::Task(record));
    }

    pub(super) fn rerun(&mut self, unit: usize, task: &Pending, cause: &str) {
        let unit = self.statistics.tasks_per_unit[unit].0.clone();
        let rerun = Rerun { unit, task: task.work.name(), cause: cause.to_owned() };
        tell(&mut self.observer, Event::Rerun(&rerun));
        self.statistics.reruns.push(rerun);
    }
}

fn tell(observer: &mut Option<Observer>, event: Event) {
    if let Some(observer) = observer {
        observer(event);
    }
}
