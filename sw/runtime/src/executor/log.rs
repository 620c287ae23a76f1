//! Keeps a run's totals, and tells the observer the rest.

use std::ops::Range;

use crate::event::{AppRecord, DrivingRecord, Event, RoundRecord, TaskRecord};
use crate::report::{Rerun, Statistics};
use crate::task::{App, RawTask, Schedule};

pub(crate) type Observer<'a> = &'a mut (dyn FnMut(Event) + Send);

/// Where and when a task ran.
pub(super) struct Execution {
    pub unit: usize,
    pub span_ns: Range<u64>,
    pub copy_ns: u64,
    pub compute_ns: u64,
    pub merged: usize,
}

pub(crate) struct Log<'a> {
    pub statistics: Statistics,
    observer: Option<Observer<'a>>,
}

impl<'a> Log<'a> {
    pub fn new(units: Vec<String>, observer: Option<Observer<'a>>) -> Self {
        let tasks_per_unit = units.into_iter().map(|name| (name, 0)).collect();
        Self { statistics: Statistics { tasks_per_unit, ..Statistics::default() }, observer }
    }

    pub fn app(&mut self, App { number, name, .. }: &App, arrival_ns: u64, span_ns: Range<u64>) {
        tell(&mut self.observer, Event::App(AppRecord { app: *number, name, arrival_ns, span_ns }));
    }

    pub(super) fn driving(&mut self, cpu: usize, span_ns: Range<u64>) {
        let (cpu, _) = &self.statistics.tasks_per_unit[cpu];
        tell(&mut self.observer, Event::Driving(DrivingRecord { cpu, span_ns }));
    }

    pub(super) fn round(&mut self, ready: usize, span_ns: Range<u64>) {
        tell(&mut self.observer, Event::Round(RoundRecord { ready, span_ns }));
    }

    pub(super) fn task(&mut self, task: &RawTask, execution: Execution) {
        let Execution { unit, span_ns, copy_ns, compute_ns, merged } = execution;
        if task.is_fetch() && copy_ns == 0 {
            return;
        }
        // A result is not there until it has been fetched.
        let whole = self.statistics.span_ns.get_or_insert(span_ns.clone());
        *whole = whole.start.min(span_ns.start)..whole.end.max(span_ns.end);
        if task.is_fetch() {
            return self.driving(unit, span_ns);
        }
        let (unit, count) = &mut self.statistics.tasks_per_unit[unit];
        *count += 1;
        let Schedule { submitted_ns, placed_ns, .. } = task.schedule;
        let record = TaskRecord {
            app: task.app().number,
            app_name: &task.app().name,
            task: task.number,
            name: &task.name,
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

    pub(super) fn rerun(&mut self, unit: usize, task: &RawTask, cause: &str) {
        let unit = self.statistics.tasks_per_unit[unit].0.clone();
        let task = task.work.routine().map_or("", |routine| routine.name());
        let rerun = Rerun { unit, task, cause: cause.to_owned() };
        tell(&mut self.observer, Event::Rerun(&rerun));
        self.statistics.reruns.push(rerun);
    }
}

fn tell(observer: &mut Option<Observer>, event: Event) {
    if let Some(observer) = observer {
        observer(event);
    }
}
