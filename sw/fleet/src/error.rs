//! What can go wrong.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why a client or a board cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A submission or a setting is not acceptable.
    #[error("{0}")]
    Refused(String),
    /// The server cannot be reached, or turns the credentials down.
    #[error("cannot connect to the NATS server at {0}: {1}")]
    Connect(String, String),
    /// The server failed to answer, as it does while it restarts.
    #[error("the NATS server did not do as it was asked: {0}")]
    Server(String),
    /// A stream has reached its limit.
    #[error("the server's stream {0} is full; `status --fleet` lists what to collect or stop")]
    Full(&'static str),
    /// Something on the server is missing, or is not what was sent.
    #[error("{0}")]
    Damaged(String),
    /// A file of this machine cannot be read or written.
    #[error("cannot use {0}: {1}")]
    File(PathBuf, io::Error),
    /// The system refused a thread or a file descriptor.
    #[error(transparent)]
    System(#[from] io::Error),
    /// The daemon could not run an instance.
    #[error(transparent)]
    Daemon(#[from] ferrogate_daemon::Error),
}

impl Error {
    pub(crate) fn server(cause: impl Display) -> Self {
        Self::Server(cause.to_string())
    }

    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File(path.into(), cause)
    }
}

/// Returns [`Error::Refused`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error::Refused(format!($($message)+)))
    };
}
pub(crate) use refuse;

pub(crate) type Result<T> = std::result::Result<T, Error>;
