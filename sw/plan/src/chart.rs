//! A plan as a picture.

use ferrogate_trace::charts::{self, COLOURS, Outline};
use ferrogate_trace::{About, Driving, Task, Trace};
use rustc_hash::FxHashSet;

use crate::Plan;

impl Plan {
    /// An SVG of its Gantt chart, with the dependencies, the critical path and any deadline.
    pub fn chart(&self, title: &str, deadline: Option<f64>) -> String {
        let ns = |time: f64| (time * 1e3).round() as u64;
        // Colours that repeat would tell nothing, so with more names all tasks share one.
        let names: FxHashSet<_> = self.tasks.iter().map(|task| &task.name).collect();
        let tasks = (0..).zip(&self.tasks).map(|(id, task)| Task {
            id,
            name: if names.len() <= COLOURS { &task.name } else { "task" }.into(),
            unit: self.units[task.unit].as_str().into(),
            span_ns: ns(task.start)..ns(task.finish),
            ..Task::default()
        });
        let driving = self.driving.iter().map(|slot| Driving {
            cpu: self.units[slot.unit].as_str().into(),
            span_ns: ns(slot.start)..ns(slot.finish),
        });
        let about =
            About { timing: self.basis().into(), units: self.units.clone(), ..About::default() };
        let trace =
            Trace { about, tasks: tasks.collect(), driving: driving.collect(), ..Trace::default() };
        let outline = Outline {
            title,
            tasks: self.tasks.iter().map(|task| (task.path.as_str(), &task.after[..])).collect(),
            critical_path: &self.critical_path,
            makespan_ns: ns(self.makespan),
            deadline_ns: deadline.map(ns),
            speed_up: self.speed_up(),
        };
        charts::plan(&trace, &outline)
    }
}
