//! `ferrogate status` and `ferrogate stop`.

use std::fmt::Write;
use std::time::Duration;

use clap::Args;
use ferrogate_daemon::allocation::Name;
use ferrogate_daemon::protocol::{self, Ended, Request, Running};
use serde_json::json;

use super::offer::describe;
use super::{FleetOptions, Socket};
use crate::{Failure, Outcome, table};

/// Long enough for an idle daemon, whose logs a script may read on its next line.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    socket: Socket,
    #[command(flatten)]
    fleet: FleetOptions,
}

impl Status {
    pub fn execute(self) -> Result<Outcome, Failure> {
        #[cfg(feature = "fleet")]
        if let Some(server) = self.fleet.server()? {
            return super::fleet::status(&server);
        }
        let status = self.socket.connect()?.request(&Request::Status)?;
        let protocol::Status { pid, setup, timing, units, logs, .. } = &status;
        let protocol::Status { waiting, running, ended, failed, .. } = &status;
        let mut text =
            format!("Process {pid}{}\n", if status.stopping { ", stopping" } else { "" });
        let _ = writeln!(text, "{setup} ({timing})\nUnits: {}\nLogs: {logs}", units.join(", "));
        text += &describe(&status.offer, &status.allocated);
        let _ = write!(text, "Instances: {waiting} waiting, {} running, ", running.len());
        let _ = writeln!(text, "{ended} ended, of which {failed} failed");
        let running = running.iter().map(|Running { id, app, pid }| {
            [id.to_string(), app.clone(), format!("running as process {pid}")]
        });
        let failure = |Ended { id, app, error, .. }: &Ended| {
            [id.to_string(), app.clone(), error.clone().unwrap_or_default()]
        };
        let rows: Vec<_> = status.failures.iter().map(failure).chain(running).collect();
        if !rows.is_empty() {
            let _ = write!(text, "\n{}", table(["Id", "Application", "State"], &rows));
        }
        Ok(Outcome { text, json: json!(status), failed_check: None })
    }
}

#[derive(Args)]
#[command(mut_arg("fleet", |fleet| fleet.requires("submission")))]
pub struct Stop {
    /// End the instances that are running, and drop those that are waiting
    #[arg(long)]
    now: bool,
    /// Return only when the daemon has ended, however long that takes
    #[arg(long)]
    wait: bool,
    /// End only the instance with this id, and leave the daemon running
    #[arg(long, value_name = "ID", conflicts_with_all = ["now", "wait"])]
    instance: Option<usize>,
    /// End this submission to a fleet, and leave its boards running
    #[arg(long, value_name = "ID", requires = "fleet", conflicts_with_all = ["now", "wait", "instance"])]
    submission: Option<Name>,
    #[command(flatten)]
    socket: Socket,
    #[command(flatten)]
    fleet: FleetOptions,
}

impl Stop {
    pub fn execute(self) -> Result<Outcome, Failure> {
        #[cfg(feature = "fleet")]
        if let Some((server, id)) = self.fleet.server()?.zip(self.submission) {
            return super::fleet::stop(&server, &id);
        }
        let mut client = self.socket.connect()?;
        let (text, json) = if let Some(id) = self.instance {
            client.request(&Request::Cancel(id))?;
            (format!("Instance {id} is being ended\n"), json!({ "instance": id }))
        } else {
            let protocol::Status { logs, .. } = client.request(&Request::Stop { now: self.now })?;
            let stopped = client.sees_end((!self.wait).then_some(STOP_TIMEOUT));
            let state = if stopped { "has stopped" } else { "will stop when its work is done" };
            let text = format!("The daemon {state}; its logs are in {logs}\n");
            (text, json!({ "stopped": stopped, "logs": logs }))
        };
        Ok(Outcome { text, json, failed_check: None })
    }
}
