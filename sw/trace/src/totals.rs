//! CEDR's three figures of merit, which need no memory of single tasks.

use std::ops::Range;

use serde::Serialize;

use crate::record::length;
use crate::{App, Record, Round, Task};

/// Running sums over a run's records.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    pub(crate) ready_tasks: u128,
    pub(crate) scheduling_ns: u128,
    task_ns: u128,
    app_ns: u128,
    rounds: u64,
    ended_apps: u64,
    last_app: u64,
    span_ns: Option<Range<u64>>,
}

/// Means over a run's application instances, as CEDR's `makedataframe.py` defines them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PerApp {
    /// From an instance's start to its end, if any has ended.
    pub execution_ns: Option<f64>,
    /// The durations of its tasks, added up.
    pub cumulative_ns: f64,
    /// Its share of the scheduler's time, if rounds were logged.
    pub scheduling_ns: Option<f64>,
}

impl Totals {
    /// Counts a record in.
    pub fn add(&mut self, record: &Record) {
        match record {
            Record::Task(task) => self.add_task(task),
            Record::Round(round) => self.add_round(round),
            Record::App(app) => self.add_app(app),
            Record::Driving(_) => {}
        }
    }

    pub(crate) fn add_task(&mut self, task: &Task) {
        self.task_ns += u128::from(length(&task.span_ns));
        self.last_app = self.last_app.max(task.app);
        let whole = self.span_ns.get_or_insert(task.span_ns.clone());
        *whole = whole.start.min(task.span_ns.start)..whole.end.max(task.span_ns.end);
    }

    pub(crate) fn add_round(&mut self, round: &Round) {
        self.rounds += 1;
        self.ready_tasks += u128::from(round.ready);
        self.scheduling_ns += u128::from(length(&round.span_ns));
    }

    pub(crate) fn add_app(&mut self, app: &App) {
        self.ended_apps += 1;
        self.app_ns += u128::from(length(&app.span_ns));
        self.last_app = self.last_app.max(app.id);
    }

    /// The last task's stop minus the first one's start.
    pub fn makespan_ns(&self) -> u64 {
        self.span_ns.as_ref().map_or(0, length)
    }

    /// The means so far.
    pub fn per_app(&self) -> PerApp {
        let apps = self.last_app as f64 + 1.0;
        PerApp {
            execution_ns: (self.ended_apps > 0)
                .then(|| self.app_ns as f64 / self.ended_apps as f64),
            cumulative_ns: self.task_ns as f64 / apps,
            scheduling_ns: (self.rounds > 0).then(|| self.scheduling_ns as f64 / apps),
        }
    }
}

impl PerApp {
    /// What [`PerApp::values`] are called.
    pub const TITLES: [&str; 3] = ["Execution time", "Cumulative time", "Scheduling overhead"];

    /// The three figures in order.
    pub fn values(&self) -> [Option<f64>; 3] {
        [self.execution_ns, Some(self.cumulative_ns), self.scheduling_ns]
    }
}
