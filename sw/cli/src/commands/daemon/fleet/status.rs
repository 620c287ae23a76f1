//! `ferrogate status --fleet`.

use std::fmt::Write;

use ferrogate_daemon::allocation::Amounts;
use ferrogate_fleet::{Board, Client, FleetStatus, Progress, Receipt, Server};
use serde_json::{Value, json};

use crate::commands::daemon::offer::describe;
use crate::{Failure, Outcome, table};

pub fn status(server: &Server) -> Result<Outcome, Failure> {
    let FleetStatus { boards, submissions } = Client::connect(server)?.status()?;
    let mut text = format!("Boards at {}: {}\n", server.place(), boards.len());
    text.extend(boards.iter().map(paragraph));
    if !submissions.is_empty() {
        let heading = ["Submission", "Applications", "Instances", "Waiting", "Running"];
        let _ = write!(text, "\n{}", table(heading, &Vec::from_iter(submissions.iter().map(row))));
    }
    let boards: Vec<_> = boards.iter().map(object).collect();
    let json = json!({ "boards": boards, "submissions": submissions });
    Ok(Outcome { text, json, failed_check: None })
}

fn paragraph(Board { offer, status }: &Board) -> String {
    let (state, allocated) = match status {
        Some(status) => {
            let (running, ended, failed) = (status.running.len(), status.ended, status.failed);
            let stopping = if status.stopping { "stopping, " } else { "" };
            let state =
                format!("{stopping}{running} running, {ended} ended, of which {failed} failed");
            (state, &status.allocated)
        }
        None => ("offline".into(), &Amounts::new()),
    };
    format!("\nBoard {}: {state}\n{}", offer.name, describe(offer, allocated))
}

fn object(Board { offer, status }: &Board) -> Value {
    let mut object = status.as_ref().map_or(json!(offer), |status| json!(status));
    object["online"] = status.is_some().into();
    object
}

fn row(Progress { receipt, waiting, running }: &Progress) -> [String; 5] {
    let Receipt { id, apps, instances } = receipt;
    let (instances, waiting) = (instances.to_string(), waiting.to_string());
    [id.to_string(), apps.join(", "), instances, waiting, running.to_string()]
}
