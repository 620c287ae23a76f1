//! What clients and the daemon say. A connection carries one request and then its responses, each
//! a line of JSON.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::allocation::{Amounts, Name, Offer, Requirement};

/// The most instances that may be waiting or running.
pub const MAX_UNFINISHED: usize = 100_000;

/// What a client asks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// To run these: all of them, or if any is refused none.
    Submit {
        /// The applications.
        series: Vec<Series>,
        /// Whether to tell of each instance's end.
        wait: bool,
    },
    /// What the daemon is doing.
    Status,
    /// To end the instance with this id.
    Cancel(usize),
    /// To take no more work, and to end once what it has is done. The connection lasts until then.
    Stop {
        /// Whether to end every instance instead.
        now: bool,
    },
}

/// The instances of one program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Series {
    /// What they run.
    pub program: Program,
    /// How many there are.
    pub instances: usize,
    /// The time until the first is due, and from each to the next.
    pub period: Duration,
    /// How long each may run, by the wall clock.
    pub timeout: Option<Duration>,
    /// What each needs of the board.
    #[serde(default)]
    pub requirements: Vec<Requirement>,
}

/// What an instance runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// The `main` of a shared object that calls `dash.h`.
    Library {
        /// Where it is, from the daemon's folder.
        path: PathBuf,
        /// Where it is if it is not there.
        otherwise: Option<PathBuf>,
        /// Whether it is from CEDR's `hcw-2024` branch.
        counted_barriers: bool,
    },
    /// An application that is part of the daemon's program.
    BuiltIn(BuiltIn),
}

/// An application that is part of the daemon's program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuiltIn {
    /// Its name.
    pub name: String,
    /// Whatever that program needs to start it.
    pub settings: String,
    /// Whether it reads files, which may change once it has been accepted.
    pub has_input: bool,
    /// The full paths of the files that it writes.
    pub outputs: Vec<PathBuf>,
    /// The daemon sets this if those are another series' files. They then go into this subfolder.
    pub subfolder: Option<String>,
}

impl Program {
    /// Its name in logs.
    pub fn name(&self) -> String {
        match self {
            Self::Library { path, .. } => {
                path.file_stem().unwrap_or_default().to_string_lossy().into()
            }
            Self::BuiltIn(built_in) => built_in.name.clone(),
        }
    }

    pub(crate) fn has_input(&self) -> bool {
        matches!(self, Self::BuiltIn(BuiltIn { has_input: true, .. }))
    }
}

/// What the daemon answers.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// The request is not acceptable, for this reason.
    Refused(String),
    /// A submission's instances have these ids, series by series.
    Accepted(Range<usize>),
    /// One of them is over.
    Ended(Ended),
    /// To any other request.
    Status(Box<Status>),
}

/// How an instance ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ended {
    /// Its `app_id` in the logs.
    pub id: usize,
    /// Its application's name.
    pub app: String,
    /// Its position in its series.
    pub instance: usize,
    /// The board that it was given to.
    pub board: Name,
    /// As a shell gives it: the exit status, or 128 and the signal's number.
    pub status: u8,
    /// What went wrong, if anything did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What a built-in application found, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The same for scripts.
    #[serde(flatten)]
    pub values: Map<String, Value>,
}

/// What a daemon is doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// Its process.
    pub pid: u32,
    /// Its platform, design and scheduler.
    pub setup: String,
    /// Whether its times are simulated, modelled or measured.
    pub timing: String,
    /// The names of its units.
    pub units: Vec<String>,
    /// What it advertises.
    #[serde(flatten)]
    pub offer: Offer,
    /// How much of its capacities is taken.
    pub allocated: Amounts,
    /// The folder of its logs.
    pub logs: String,
    /// Whether it has been told to stop.
    pub stopping: bool,
    /// How many instances have yet to start.
    pub waiting: usize,
    /// Those that have started and not ended.
    pub running: Vec<Running>,
    /// How many have ended.
    pub ended: usize,
    /// How many of those failed.
    pub failed: usize,
    /// The latest that did.
    pub failures: Vec<Ended>,
}

/// An instance that is running.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    /// Its `app_id` in the logs.
    pub id: usize,
    /// Its application's name.
    pub app: String,
    /// Its process.
    pub pid: u32,
}

/// A message as its line.
pub(crate) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(message).map(|text| [text, b"\n".into()].concat())
}
