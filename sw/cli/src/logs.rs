//! Joins the runtime's events to a run's logs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ferrogate_files::ledger;
use ferrogate_runtime::{Event, Runtime};
use ferrogate_trace::{About, Logs, new_experiment};

use crate::{Classify, Failure, output};

/// Where CEDR keeps its logs.
pub const DEFAULT_PARENT: &str = "log_dir";

/// Makes the folder for a run's logs, and sees that they would replace no other file of the command.
pub fn folder(given: Option<&Path>) -> Result<PathBuf> {
    let folder = experiment(given)?;
    Logs::FILES.iter().try_for_each(|name| ledger::reserve(&folder.join(name)))?;
    Ok(folder)
}

/// Makes the given folder, or else the next `log_dir/experimentN`.
pub fn experiment(given: Option<&Path>) -> Result<PathBuf> {
    match given {
        Some(folder) => output::make_folder(folder).map(|()| folder.into()),
        None => new_experiment(DEFAULT_PARENT.as_ref()).context("the logs need another --out"),
    }
}

/// What a run's logs say about it.
pub fn about(runtime: &Runtime) -> About {
    let Runtime { platform, policy, .. } = runtime;
    let design = platform.design().map(|design| format!(", design {}", design.name));
    About {
        timing: platform.basis().into(),
        setup: format!(
            "Platform {}{}, scheduler {}",
            platform.name(),
            design.unwrap_or_default(),
            policy.name()
        ),
        units: runtime.unit_names(),
    }
}

/// Hands `run` the runtime, with an observer that logs into `folder`.
pub fn record<T>(
    folder: &Path,
    runtime: Runtime,
    run: impl FnOnce(Runtime) -> T,
) -> Result<T, Failure> {
    let logs = Logs::create(folder, &about(&runtime)).or_bad_input()?;
    let logged = logs.record(|log| {
        let observer =
            &mut |event: Event| ferrogate_trace::Record::of(event).into_iter().for_each(&mut *log);
        let Runtime { platform, cpus, policy, costs, seed, .. } = runtime;
        run(Runtime { platform, cpus, policy, costs, seed, observer: Some(observer) })
    });
    logged.or_failed()
}
