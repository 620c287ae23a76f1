//! `ferrogate collect`.

use std::fmt::Write;
use std::path::{self, Path, PathBuf};

use clap::Args;
use ferrogate_daemon::allocation::Name;
use ferrogate_daemon::protocol::Ended;
use ferrogate_fleet::{Client, Collected, InstanceResult, Receipt};
use serde_json::json;

use crate::commands::daemon::FleetOptions;
use crate::commands::daemon::submit::{first_failure, verdict};
use crate::{Classify, Failure, Outcome, logs, progress};

#[derive(Args)]
#[command(mut_arg("fleet", |fleet| fleet.required(true)))]
pub struct Collect {
    /// The id that `submit --fleet` gave
    submission: Name,
    /// Where the submission's folder of results goes [default: log_dir]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    fleet: FleetOptions,
}

impl Collect {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let client = Client::connect(&self.fleet.server()?.expect("--fleet is required"))?;
        collect(&client, &client.receipt(&self.submission)?, self.out.as_deref())
    }
}

/// The folder in which each submission's results get one of their own.
pub(super) fn parent(out: Option<&Path>) -> &Path {
    out.unwrap_or(logs::DEFAULT_PARENT.as_ref())
}

pub(super) fn collect(
    client: &Client,
    receipt: &Receipt,
    out: Option<&Path>,
) -> Result<Outcome, Failure> {
    let Receipt { id, instances, .. } = receipt;
    let folder = path::absolute(parent(out).join(id.to_string())).or_bad_input()?;
    let Collected { results, missing } =
        progress::during(*instances, "instances", |step| client.collect(receipt, &folder, step))?;

    let mut text = String::new();
    for InstanceResult { ended, stdout, stderr, .. } in &results {
        let Ended { app, instance, board, .. } = ended;
        let _ = writeln!(text, "{app} {instance} on {board}: {}", verdict(ended));
        text.extend(stdout.lines().chain(stderr.lines()).map(|line| format!("  {line}\n")));
    }
    let _ = writeln!(text, "Output and logs: {}", folder.display());
    let lack = format!(
        "{missing} of {instances} instances have no result: they were stopped, or collected elsewhere"
    );
    let failed_check =
        (missing > 0).then_some(lack).or(first_failure(results.iter().map(|result| &result.ended)));
    let json = json!({
        "submission": id,
        "accepted": instances,
        "folder": folder.to_string_lossy(),
        "results": results,
        "passed": failed_check.is_none(),
    });
    Ok(Outcome { text, json, failed_check })
}
