//! The daemon as it is seen by an agent that fetches work from elsewhere.

use std::path::Path;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::time::Duration;

use ferrogate_trace::Logs;
use tokio::select;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::Error;
use crate::allocation::{Amounts, Grant, Offer};
use crate::daemon::{Daemon, Phase};
use crate::protocol::{Ended, Program, Status};
use crate::supervisor::Admission;

/// Starts a task on the daemon's own thread, or says why it cannot. The daemon answers no client
/// before that task has started, and does not end before it has ended.
pub type Agent = Box<dyn FnOnce(Host) -> Starting + Send>;
type Starting = Pin<Box<dyn Future<Output = Result<JoinHandle<()>, Error>>>>;

/// One instance from elsewhere.
pub struct RemoteInstance<'a> {
    /// What it runs.
    pub program: Program,
    /// Its position in its series.
    pub number: usize,
    /// How long it may run.
    pub timeout: Option<Duration>,
    /// Gets its `stdout`, its `stderr` and its logs. It works in [`Self::FILES`] there.
    pub folder: &'a Path,
}

impl RemoteInstance<'_> {
    /// The name of its working folder.
    pub const FILES: &'static str = "files";
    /// The most that it may write to one file.
    pub const MAX_FILE_BYTES: u64 = 128 << 20;
}

/// What an [`Agent`] may do with its daemon.
#[derive(Clone)]
pub struct Host(pub(crate) Rc<Daemon>);

impl Host {
    /// What the daemon advertises.
    pub fn offer(&self) -> &Offer {
        &self.0.settings.offer
    }

    /// What it is doing.
    pub fn status(&self) -> Status {
        self.0.status()
    }

    /// Whether a claim would be granted at once.
    pub fn has_room(&self, claim: &Amounts) -> bool {
        self.0.allocator.has_room(claim)
    }

    /// Waits its turn for all of a claim that the offer has admitted.
    pub async fn allocate(&self, claim: &Amounts) -> Grant {
        self.0.allocator.allocate(claim).await
    }

    /// Returns once the daemon takes no more work.
    pub async fn stopping(&self) {
        self.0.reaches(Phase::Finishing).await;
    }

    /// Returns once the daemon gives up the work that it has.
    pub async fn quitting(&self) {
        self.0.reaches(Phase::Quitting).await;
    }

    /// Runs an instance, and ends it early if it is `cancelled`. Gives nothing if it was the daemon's
    /// stopping that kept it from its end.
    pub async fn run(
        &self,
        RemoteInstance { program, number, timeout, folder }: RemoteInstance<'_>,
        grant: Grant,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Option<Ended>, Error> {
        let daemon = &self.0;
        if daemon.phase() != Phase::Serving {
            return Ok(None);
        }
        let (recorder, writer) = Logs::create(folder, &daemon.settings.about)?.start(|_| ());
        let template = daemon.template(program, 1, timeout, Some(folder.into()));
        let (id, instance) =
            daemon.launch(template, number, daemon.service.now(), Admission::Granted(grant));
        daemon.log_router.own().insert(id, recorder);
        let mut instance = pin!(instance);
        let ended = select! {
            ended = &mut instance => ended,
            () = cancelled => {
                daemon.instances.borrow_mut().cancel(id, "its submission was closed");
                instance.await
            }
        };
        let is_cut_short = ended.error.is_some() && daemon.phase() == Phase::Quitting;
        daemon.log_router.own().remove(&id);
        spawn_blocking(|| writer.finish()).await.map_err(std::io::Error::from)??;
        Ok((!is_cut_short).then_some(ended))
    }
}
