//! The messages between an instance and the daemon. Each is its length and then its contents.

use std::io::{self, ErrorKind, Read};

use ferrogate_runtime::remote::{Catalogue, Outline};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// What an instance says.
#[derive(Debug, Serialize, Deserialize)]
pub enum Said {
    /// It has a task for the daemon.
    Task {
        /// Its position among the instance's tasks.
        number: u64,
        /// Its name.
        name: String,
        /// What it is.
        outline: Outline,
        /// Its routine's inputs.
        inputs: Vec<Words>,
        /// Its unit and the most tasks in its job, unless those are the daemon's choice.
        placed: Option<(usize, usize)>,
    },
    /// It has sent all that it has, and waits. Virtual time may move.
    Waiting,
    /// Its journal is filling up.
    Journal,
    /// What it found, as JSON.
    Answer(String),
}

/// The daemon's reply to a task.
#[derive(Debug, Serialize, Deserialize)]
pub struct Reply {
    /// The task's number.
    pub number: u64,
    /// Its output. With none, the instance is to run the task itself.
    pub output: Option<Words>,
}

/// An array, which travels as plain bytes.
#[derive(Debug)]
pub struct Words(pub Vec<u32>);

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(|bytes| Self(bytemuck::pod_collect_to_vec(bytes)))
    }
}

/// The bytes before a message.
pub type Header = [u8; 4];

/// The bytes of a message, with its header.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let header = Header::default().to_vec();
    let mut bytes = postcard::to_extend(message, header).expect("messages are plain data");
    let (header, contents) = bytes.split_at_mut(size_of::<Header>());
    header.copy_from_slice(&(contents.len() as u32).to_ne_bytes());
    bytes
}

/// Room for the contents that follow a header.
pub fn room(header: Header) -> io::Result<Vec<u8>> {
    const MAX_BYTES: usize = 2 * Catalogue::MAX_WORDS * size_of::<u32>();
    match u32::from_ne_bytes(header) as usize {
        length @ ..=MAX_BYTES => Ok(vec![0; length]),
        _ => Err(ErrorKind::InvalidData.into()),
    }
}

/// The message of those contents.
pub fn decode<T: DeserializeOwned>(contents: &[u8]) -> io::Result<T> {
    postcard::from_bytes(contents).map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause))
}

/// Waits for the next message.
pub fn receive<T: DeserializeOwned>(mut source: impl Read) -> io::Result<T> {
    let mut header = Header::default();
    source.read_exact(&mut header)?;
    let mut contents = room(header)?;
    source.read_exact(&mut contents)?;
    decode(&contents)
}
