//! What the runtime and the instances report, as the logs' records.

use ferrogate_instance::Entry;
use ferrogate_runtime::Event;
use ferrogate_trace::{App, Detail, Driving, Name, Record, Round, Task};

/// The round and the task of a journal's entry. `cpus` are the CPUs' names.
pub(crate) fn of_entry(
    entry: &Entry,
    app: usize,
    app_name: &Name,
    cpus: &[Name],
) -> [Option<Record>; 2] {
    let &Entry { ready, cpu, task, submitted_ns, placed_ns, start_ns, stop_ns, .. } = entry;
    let round = Round { ready: ready.into(), span_ns: submitted_ns..placed_ns.max(submitted_ns) };
    let compute_ns = stop_ns.saturating_sub(start_ns);
    let task = |unit: &Name| Task {
        app: app as u64,
        app_name: app_name.clone(),
        id: task,
        name: entry.name().into(),
        unit: unit.clone(),
        span_ns: start_ns..start_ns + compute_ns,
        detail: Some(Detail { submitted_ns, placed_ns, copy_ns: 0, compute_ns, merged: 1 }),
    };
    let unit = (cpu as usize).checked_sub(1).and_then(|cpu| cpus.get(cpu));
    [(ready > 0).then_some(Record::Round(round)), unit.map(task).map(Record::Task)]
}

/// The record of an event, if the logs have one for it.
pub fn to_record(event: Event) -> Option<Record> {
    Some(match event {
        Event::Task(task) => Record::Task(Task {
            app: task.app as u64,
            app_name: task.app_name.into(),
            id: task.task,
            name: task.name.into(),
            unit: task.unit.into(),
            span_ns: task.span_ns,
            detail: Some(Detail {
                submitted_ns: task.submitted_ns,
                placed_ns: task.placed_ns,
                copy_ns: task.copy_ns,
                compute_ns: task.compute_ns,
                merged: task.merged as u64,
            }),
        }),
        Event::Round(round) => {
            Record::Round(Round { ready: round.ready as u64, span_ns: round.span_ns })
        }
        Event::App(app) => Record::App(App {
            id: app.app as u64,
            name: app.name.into(),
            arrival_ns: app.arrival_ns,
            span_ns: app.span_ns,
        }),
        Event::Driving(driving) => {
            Record::Driving(Driving { cpu: driving.cpu.into(), span_ns: driving.span_ns })
        }
        Event::Rerun(_) => return None,
    })
}
