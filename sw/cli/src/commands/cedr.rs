//! The daemon's commands under CEDR's names, with its flags.

use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use super::daemon::{Daemon, Invocation, Stop, Submitting};
use super::workload_options::paces;
use crate::Classify;
use crate::terminal::main_with;

/// The whole of `cedr`.
pub fn cedr() -> ExitCode {
    let about = "Runs submitted applications side by side, each in a process of its own";
    main_with("cedr", about, |daemon: Daemon| daemon.execute(Invocation::Cedr))
}

/// The whole of `kill_daemon`.
pub fn kill_daemon() -> ExitCode {
    main_with("kill_daemon", "Stops the daemon once its work is done", Stop::execute)
}

#[derive(Args)]
struct SubDag {
    /// The applications' shared objects, from the daemon's folder or else from this one
    #[arg(short, long, required = true, value_name = "FILE,...", value_delimiter = ',')]
    app_shared_obj: Vec<PathBuf>,
    /// Instances: one number, or one for each application
    #[arg(short, long, value_name = "N,...", value_delimiter = ',', default_value = "1")]
    num_instances: Vec<usize>,
    /// Microseconds before each instance: one number, or one for each application
    #[arg(short, long, value_name = "US,...", value_delimiter = ',', default_value = "0")]
    periodicity: Vec<u32>,
    #[command(flatten)]
    submitting: Submitting,
}

/// The whole of `sub_dag`. With `--wait`, its status is that of the first instance that failed.
pub fn sub_dag() -> ExitCode {
    let mut status = None;
    let own = main_with("sub_dag", "Gives the daemon applications to run", |arguments: SubDag| {
        let SubDag { app_shared_obj, num_instances, periodicity, submitting } = arguments;
        let paces = paces(app_shared_obj.len(), ("-n", &num_instances), ("-p", &periodicity))
            .or_bad_input()?;
        let program =
            |path: PathBuf| Ok(submitting.library(path.clone(), Some(path::absolute(path)?)));
        let programs =
            app_shared_obj.into_iter().map(program).collect::<Result<_>>().or_bad_input()?;
        let (outcome, ends) = submitting.send(programs, paces)?;
        status = ends.iter().map(|ended| ended.status).find(|&status| status != 0);
        Ok(outcome)
    });
    status.map_or(own, ExitCode::from)
}
