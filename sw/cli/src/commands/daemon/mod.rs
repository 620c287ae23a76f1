//! `ferrogate daemon`, and the commands that talk to it.

mod built_in;
mod control;
#[cfg(feature = "fleet")]
mod fleet;
mod fleet_options;
mod logger;
mod offer;
mod serve;
mod submit;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
pub use control::{Status, Stop};
use ferrogate_daemon::{Client, Error, default_socket};
#[cfg(feature = "fleet")]
pub use fleet::Collect;
use fleet_options::FleetOptions;
pub use serve::{Daemon, Invocation};
pub use submit::{Submit, Submitting};

use crate::{Failure, notice};

#[derive(Args)]
struct Socket {
    /// The daemon's socket [default: /tmp/ferrogate-UID/daemon.sock]
    #[arg(long, value_name = "PATH", env = "FERROGATE_SOCKET")]
    socket: Option<PathBuf>,
}

impl Socket {
    fn path(&self) -> Result<PathBuf, Error> {
        self.socket.clone().map_or_else(default_socket, Ok)
    }

    fn connect(&self) -> Result<Client, Error> {
        Client::connect(&self.path()?, warn)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(_)
            | Error::Listen(..)
            | Error::Logs(ferrogate_trace::Error::InUse(_)) => Self::BadInput(error.into()),
            _ => Self::Job(error.into()),
        }
    }
}

fn warn(warning: String) {
    notice(format!("warning: {warning}"));
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
