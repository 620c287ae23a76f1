//! What can go wrong.

use std::io;
use std::path::PathBuf;

/// Why a daemon or a client cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A request or a setting is not acceptable.
    #[error("{0}")]
    Refused(String),
    /// Another daemon has the socket.
    #[error("a daemon is already running on {0}; stop it, or give this one its own --socket")]
    Taken(PathBuf),
    /// The socket cannot be made.
    #[error("cannot listen on {0}: {1}")]
    Listen(PathBuf, io::Error),
    /// Nothing listens on the socket.
    #[error("no daemon is running on {0}; start one with `ferrogate daemon` or `cedr`")]
    Absent(PathBuf),
    /// The socket cannot be used.
    #[error("cannot reach the daemon on {0}: {1}")]
    Connect(PathBuf, io::Error),
    /// The daemon stopped answering.
    #[error("the daemon went away before it had answered: {0}")]
    Lost(io::Error),
    /// The daemon's process has been stopped by a signal, as by Ctrl-Z.
    #[error("the daemon, process {0}, is suspended; resume it with `bg` or `kill -CONT {0}`")]
    Suspended(u32),
    /// No more instances can be started.
    #[error("the process that starts instances has died; start the daemon again")]
    ForkServerDied,
    /// An [`Agent`](crate::Agent) cannot reach its source of work.
    #[error("{0}")]
    Agent(String),
    /// The system refused something that the daemon needs.
    #[error("the daemon cannot go on")]
    System(#[from] io::Error),
    /// The units failed.
    #[error(transparent)]
    Runtime(#[from] ferrogate_runtime::Error),
    /// The logs cannot be written.
    #[error(transparent)]
    Logs(#[from] ferrogate_trace::Error),
}
