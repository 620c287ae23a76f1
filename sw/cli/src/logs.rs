//! Joins the runtime's events to a run's logs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ferrogate_runtime::{Event, Runtime};
use ferrogate_trace::{About, App, Detail, Driving, Logs, Record, Round, Task, new_experiment};

use crate::{Classify, Failure, output};

/// Where CEDR keeps its logs.
const DEFAULT_PARENT: &str = "log_dir";

/// Makes the folder for a run's files: the given one, or else the next `log_dir/experimentN`.
pub fn folder(given: Option<&Path>) -> Result<PathBuf> {
    match given {
        Some(folder) => output::make_folder(folder).map(|()| folder.into()),
        None => new_experiment(DEFAULT_PARENT.as_ref()).context("the logs need another --out"),
    }
}

/// Hands `run` the runtime, with an observer that logs into `folder`.
pub fn record<T>(
    folder: &Path,
    runtime: Runtime,
    run: impl FnOnce(Runtime) -> T,
) -> Result<T, Failure> {
    let platform = &runtime.platform;
    let design = platform.design().map(|design| format!(", design {}", design.name));
    let about = About {
        timing: platform.basis().into(),
        setup: format!(
            "Platform {}{}, scheduler {}",
            platform.name(),
            design.unwrap_or_default(),
            runtime.policy.name()
        ),
        units: runtime.unit_names(),
    };
    let logs = Logs::create(folder, &about).or_bad_input()?;
    let logged = logs.record(|log| {
        let observer = &mut |event: Event| to_record(event).into_iter().for_each(&mut *log);
        let Runtime { platform, cpus, policy, costs, seed, .. } = runtime;
        run(Runtime { platform, cpus, policy, costs, seed, observer: Some(observer) })
    });
    logged.or_failed()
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
