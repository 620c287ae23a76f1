//! One instance's stay on a board, from its ticket to its stored result.

use ferrogate_daemon::RemoteInstance;
use ferrogate_daemon::allocation::Grant;
use ferrogate_daemon::protocol::Ended;
use tokio::select;

use super::intake::{Room, Submission};
use super::ticket::Ticket;
use super::workplace::Workplace;
use crate::error::{Error, Result};
use crate::messages::{Report, Series};
use crate::parcel::Parcel;
use crate::streams::persist;

/// An instance that has outlasted this many boards or servers may be what brings them down.
const MAX_ATTEMPTS: i64 = 8;
/// Files up to this much travel in the report itself, which saves round trips.
const ENCLOSED_BYTES: usize = 128 << 10;

impl Submission {
    pub(super) async fn visit(&self, ticket: Ticket, Room { grant, seat: _seat }: Room) {
        let Some((series, position)) = self.manifest.instance(ticket.number) else {
            return ticket.finish().await;
        };
        let place = self.member.scratch.join(format!("{}.{}", self.id, ticket.number));
        let workplace = Workplace::at(place);
        let visit =
            Visit { submission: self, series, position, ticket: &ticket, workplace: &workplace };
        match visit.conclude(grant).await {
            Some(()) => ticket.finish().await,
            None => ticket.give_back().await,
        }
        workplace.remove().await;
    }
}

struct Visit<'a> {
    submission: &'a Submission,
    series: &'a Series,
    position: usize,
    ticket: &'a Ticket,
    workplace: &'a Workplace,
}

impl Visit<'_> {
    /// Gives nothing if the instance is left to another board, or is no longer wanted.
    async fn conclude(&self, grant: Grant) -> Option<()> {
        let Submission { member, id, .. } = self.submission;
        if self.ticket.attempt > 1 {
            let key = self.key("report");
            let is_done = self.while_open(persist(async || member.streams.results.has(&key).await));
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
        self.while_open(self.report(self.failure(&cause), Parcel::default())).await?.ok()
    }

    async fn run(&self, grant: Grant) -> Result<Option<Ended>> {
        let Submission { member, manifest, .. } = self.submission;
        if self.ticket.attempt > MAX_ATTEMPTS {
            let cause = format!("it was given up after {MAX_ATTEMPTS} starts that never ended");
            return Err(Error::Refused(cause));
        }
        let fetch = async |hash| member.cache.lock().await.fetch(&member.streams.files, hash).await;
        let furnished = self.while_open(self.workplace.furnish(self.series, fetch)).await;
        let Some(program) = furnished.transpose()? else { return Ok(None) };
        let folder = &self.workplace.results;
        let instance =
            RemoteInstance { program, number: self.position, timeout: manifest.timeout, folder };
        Ok(member.host.run(instance, grant, self.submission.closed()).await?)
    }

    async fn deliver(&self, mut ended: Ended) -> Result<()> {
        let results = &self.submission.member.streams.results;
        let (items, left_out) = self.workplace.outputs().await?;
        if let Some(cause) = left_out {
            ended.status = ended.status.max(1);
            ended.error.get_or_insert(format!("not all of its files are returned: {cause}"));
        }
        let store = async |hash, bytes: Vec<u8>| {
            let key = self.key(&format!("files.{hash}"));
            persist(async || results.put_bytes(&key, bytes.clone()).await).await
        };
        self.report(ended, Parcel::pack(&items, ENCLOSED_BYTES, store, &|| ()).await?).await
    }

    async fn report(&self, ended: Ended, files: Parcel) -> Result<()> {
        let Submission { member, id, .. } = self.submission;
        let report = Report { ended: Ended { id: self.ticket.number, ..ended }, files };
        persist(async || member.streams.results.put(self.key("report"), &report).await).await?;
        member.streams.ring(id).await;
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
