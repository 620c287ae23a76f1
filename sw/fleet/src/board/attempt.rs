//! One attempt at an instance on a board, from its ticket to its stored result.

use ferrogate_daemon::RemoteInstance;
use ferrogate_daemon::allocation::Grant;
use ferrogate_daemon::protocol::Ended;
use tokio::select;

use super::submission::{Reservation, Submission};
use super::ticket::Ticket;
use super::work_dir::WorkDir;
use crate::error::{Error, Result, refuse};
use crate::file_tree::FileTree;
use crate::messages::{Report, Series};
use crate::streams::retry;

/// An instance that has outlasted this many boards or servers may be what brings them down.
const MAX_ATTEMPTS: i64 = 8;
/// Files up to this much travel in the report itself, which saves round trips.
const ENCLOSED_BYTES: usize = 128 << 10;

impl Submission {
    pub(super) async fn attempt(
        &self,
        ticket: Ticket,
        Reservation { grant, slot: _slot }: Reservation,
    ) {
        let Some((series, position)) = self.manifest.instance(ticket.number) else {
            return ticket.finish().await;
        };
        let place = self.member.scratch.join(format!("{}.{}", self.id, ticket.number));
        let work_dir = WorkDir::at(place);
        let attempt =
            Attempt { submission: self, series, position, ticket: &ticket, work_dir: &work_dir };
        match attempt.conclude(grant).await {
            Some(()) => ticket.finish().await,
            None => ticket.give_back().await,
        }
        work_dir.remove().await;
    }
}

struct Attempt<'a> {
    submission: &'a Submission,
    series: &'a Series,
    position: usize,
    ticket: &'a Ticket,
    work_dir: &'a WorkDir,
}

impl Attempt<'_> {
    /// Gives nothing if the instance is left to another board, or is no longer wanted.
    async fn conclude(&self, grant: Grant) -> Option<()> {
        let Submission { member, id, .. } = self.submission;
        if self.ticket.attempt > 1 {
            let key = self.key("report");
            let is_done = self.while_open(retry(async || member.streams.results.has(&key).await));
            if is_done.await?.is_ok_and(|is_done| is_done) {
                return Some(());
            }
            log::info!("Rerunning instance {} of submission {id}", self.ticket.number);
        }
        let delivered = match self.run(grant).await.transpose()? {
            Ok(ended) => self.while_open(self.deliver(ended)).await?,
            Err(cause) => Err(cause),
        };
        let Err(cause) = delivered else { return Some(()) };
        log::error!("Instance {} of submission {id} failed: {cause}", self.ticket.number);
        self.while_open(self.report(self.failure(&cause), FileTree::default())).await?.ok()
    }

    async fn run(&self, grant: Grant) -> Result<Option<Ended>> {
        let Submission { member, manifest, .. } = self.submission;
        if self.ticket.attempt > MAX_ATTEMPTS {
            refuse!("it was given up after {MAX_ATTEMPTS} starts that never ended");
        }
        let fetch = async |hash| member.cache.lock().await.fetch(&member.streams.files, hash).await;
        let populated = self.while_open(self.work_dir.populate(self.series, fetch)).await;
        let Some(program) = populated.transpose()? else { return Ok(None) };
        let folder = &self.work_dir.results;
        let instance =
            RemoteInstance { program, number: self.position, timeout: manifest.timeout, folder };
        Ok(member.host.run(instance, grant, self.submission.closed()).await?)
    }

    async fn deliver(&self, mut ended: Ended) -> Result<()> {
        let results = &self.submission.member.streams.results;
        let (items, left_out) = self.work_dir.outputs(self.series.inputs.clone()).await?;
        if let Some(cause) = left_out {
            ended.status = ended.status.max(1);
            ended.error.get_or_insert(format!("not all of its files are returned: {cause}"));
        }
        let store = async |hash, bytes: Vec<u8>| {
            let key = self.key(&format!("files.{hash}"));
            retry(async || results.put_bytes(&key, bytes.clone()).await).await
        };
        self.report(ended, FileTree::pack(&items, ENCLOSED_BYTES, store, &|| ()).await?).await
    }

    async fn report(&self, ended: Ended, files: FileTree) -> Result<()> {
        let Submission { member, id, .. } = self.submission;
        let report = Report { ended: Ended { id: self.ticket.number, ..ended }, files };
        retry(async || member.streams.results.put(self.key("report"), &report).await).await?;
        member.streams.notify(id).await;
        Ok(())
    }

    fn failure(&self, cause: &Error) -> Ended {
        Ended {
            id: self.ticket.number,
            app: self.series.app.clone(),
            instance: self.position,
            board: self.submission.member.name().clone(),
            status: 1,
            error: Some(cause.to_string()),
            summary: None,
            values: Default::default(),
        }
    }

    fn key(&self, part: &str) -> String {
        format!("{}.{}.{part}", self.submission.id, self.ticket.number)
    }

    async fn while_open<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        select! {
            biased;
            () = self.submission.closed() => None,
            outcome = work => Some(outcome),
        }
    }
}
