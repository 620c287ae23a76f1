//! The submitter's end of a fleet.

mod collect;
mod order;
mod status;
mod submit;

use std::path::Path;

pub use collect::{Collected, InstanceResult};
use ferrogate_daemon::allocation::Name;
pub use order::{App, Order};
pub use status::{Board, FleetStatus, Progress};
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};
use crate::streams::Streams;
use crate::{Receipt, Server};

/// A connection to a fleet. Its methods block.
pub struct Client {
    streams: Streams,
    runtime: Runtime,
}

impl Client {
    /// Connects, and gives the server the fleet's streams if it lacks them.
    pub fn connect(server: &Server) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let streams = runtime.block_on(async { Streams::open(server.connect().await?).await })?;
        Ok(Self { streams, runtime })
    }

    /// Ships an order, calling `step` for each of its [`Order::steps`]. Once this has returned, the
    /// server has all that the boards need. It refuses an order that no board could run.
    pub fn submit(&self, order: &Order, step: &dyn Fn()) -> Result<Receipt> {
        self.runtime.block_on(submit::submit(&self.streams, order, step))
    }

    /// That of a submission whose results have yet to be collected.
    pub fn receipt(&self, id: &Name) -> Result<Receipt> {
        let found = self.runtime.block_on(self.streams.results.get(format!("{id}.receipt")))?;
        found.ok_or_else(|| {
            let hint = "`status --fleet` lists those that have not been collected";
            Error::Refused(format!("the fleet has no submission `{id}`; {hint}"))
        })
    }

    /// Waits for each instance's result, writes it in a folder under `folder`, and calls `step`.
    /// The server then forgets the submission. If this is cut short, it can be called again.
    pub fn collect(&self, receipt: &Receipt, folder: &Path, step: &dyn Fn()) -> Result<Collected> {
        self.runtime.block_on(collect::collect(&self.streams, receipt, folder, step))
    }

    /// Ends a submission's instances, and drops those that wait. Its results so far stay.
    pub fn stop(&self, receipt: &Receipt) -> Result<()> {
        self.runtime.block_on(async {
            self.streams.close(&receipt.id).await?;
            self.streams.client.flush().await.map_err(Error::server)
        })
    }

    /// The boards, and the submissions that have not been collected.
    pub fn status(&self) -> Result<FleetStatus> {
        self.runtime.block_on(status::status(&self.streams))
    }
}
