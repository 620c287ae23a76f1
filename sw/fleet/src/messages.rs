//! What clients and boards leave on the server, each as JSON.

use std::time::Duration;

use ferrogate_daemon::allocation::{Name, Requirement};
use ferrogate_daemon::protocol::Ended;
use serde::{Deserialize, Serialize};

use crate::file_tree::{FileTree, RelativePath};

/// All that a board needs to run a submission's instances.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub series: Vec<Series>,
    pub requirements: Vec<Requirement>,
    pub timeout: Option<Duration>,
}

impl Manifest {
    /// The series of the instance on a ticket, and its position there.
    pub fn instance(&self, mut ticket: usize) -> Option<(&Series, usize)> {
        for series in &self.series {
            match ticket.checked_sub(series.instances) {
                Some(rest) => ticket = rest,
                None => return Some((series, ticket)),
            }
        }
        None
    }

    pub fn file_trees(&self) -> impl Iterator<Item = &FileTree> {
        self.series.iter().flat_map(|series| [&series.code, &series.inputs])
    }
}

/// Its files are items of the submitter's machine until they have been shipped.
#[derive(Serialize, Deserialize)]
pub(crate) struct Series<Files = FileTree> {
    /// The application's name in results.
    pub app: String,
    pub entry: Entry,
    pub instances: usize,
    /// A shared object, and after it its libraries.
    pub code: Files,
    pub inputs: Files,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Entry {
    Library { file: RelativePath, counted_barriers: bool },
    BuiltIn { settings: String },
}

/// A submission that has been accepted, and whose results have yet to be collected.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// What it is collected or stopped by.
    pub id: Name,
    /// Its applications' names.
    pub apps: Vec<String>,
    /// How many instances they have together.
    pub instances: usize,
}

/// How an instance ended, and what it left.
#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    /// Its `id` is its ticket.
    pub ended: Ended,
    pub files: FileTree,
}
