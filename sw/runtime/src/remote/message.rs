//! What a client and its session say to each other. A task goes by the number of its output.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;

use super::catalogue::Outline;

/// What a client says.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request(pub(super) Vec<Item>);

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Item {
    /// An array of that many bytes exists in the client's process.
    Declare(u64, usize),
    /// These are an array's contents.
    Fill(u64, Bytes),
    /// The application has dropped an array.
    Free(u64),
    Submit(Submission),
    /// A task that the client was told to run has ended.
    Done(u64, Result<(), String>),
    /// The client is to be told as soon as this task has ended.
    Await(u64),
    /// Having had that many updates, the application is blocked. Unless that is certain, it may
    /// only be between two calls.
    Blocked {
        updates: u64,
        is_certain: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Submission {
    pub id: u64,
    pub number: u64,
    pub name: SmolStr,
    pub kind: Kind,
    pub inputs: Vec<u64>,
    pub output_bytes: usize,
    pub pin: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Kind {
    /// Either process can do it.
    Routine(Outline),
    /// Only the client's can.
    Call {
        cpu_ns: u64,
    },
    Fetch,
}

/// What a session says.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Update {
    /// The tasks that have ended since the last one, but for those that the client itself ran.
    pub(super) ended: Vec<(u64, Result<(), String>)>,
    pub(super) run: Option<Run>,
}

/// A task for the client to run now.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Run {
    pub id: u64,
    /// The inputs that it lacks, by their positions.
    pub inputs: Vec<(usize, Bytes)>,
    /// Whether it is to send the output.
    pub wants_output: bool,
}

/// An array's contents, which travel as a block and not byte by byte.
#[derive(Debug)]
pub(super) struct Bytes(pub Vec<u64>);

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self(bytemuck::pod_collect_to_vec(bytes))
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::from)
    }
}
