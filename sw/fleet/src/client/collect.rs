//! Brings a submission's results home.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferrogate_daemon::protocol::Ended;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::messages::{Receipt, Report};
use crate::streams::{Streams, decode, retry};

/// How often it looks for results whose notification it has missed.
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Results are taken off the server in batches of this much, so that a submission may return more
/// than the server holds.
const BATCH_BYTES: u64 = 16 << 20;
/// How much of the end of `stdout` and `stderr` an [`InstanceResult`] quotes.
const QUOTED_BYTES: u64 = 4 << 10;
const ENDED_FILE: &str = "result.json";

/// What a submission came to.
pub struct Collected {
    /// By the instances' ids.
    pub results: Vec<InstanceResult>,
    /// How many instances have no result, as when the submission was stopped.
    pub missing: usize,
}

/// One instance's result.
#[derive(Serialize)]
pub struct InstanceResult {
    /// How it ended. Its `id` is its position in the submission.
    #[serde(flatten)]
    pub ended: Ended,
    /// Holds all of its output, its logs, and in `files` what it wrote.
    pub folder: PathBuf,
    /// The end of what it printed.
    pub stdout: String,
    /// The same for its standard error.
    pub stderr: String,
}

impl InstanceResult {
    fn of(ended: Ended, folder: PathBuf) -> Self {
        // An instance that never started has neither.
        let quote = |name| tail(&folder.join(name)).unwrap_or_default();
        Self { ended, stdout: quote("stdout"), stderr: quote("stderr"), folder }
    }
}

fn tail(path: &Path) -> std::io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(QUOTED_BYTES)))?;
    file.read_to_end(&mut bytes).map(|_| String::from_utf8_lossy(&bytes).into())
}

pub(super) async fn collect(
    streams: &Streams,
    receipt: &Receipt,
    folder: &Path,
    step: &dyn Fn(),
) -> Result<Collected> {
    let Receipt { id, instances, .. } = receipt;
    fs::create_dir_all(folder).map_err(Error::at(folder))?;
    let mut collector = Collector { streams, receipt, folder, batch: Vec::new(), batch_bytes: 0 };
    let earlier = (0..*instances).filter_map(|ticket| Some((ticket, collector.result(ticket)?)));
    let mut results: BTreeMap<_, _> = earlier.inspect(|_| step()).collect();

    let mut notifications = streams.subscribe(id).await?;
    let (reports, mut position, mut is_open) = (format!("{id}.*.report"), 0, true);
    while results.len() < *instances {
        match retry(async || streams.results.next(&reports, position).await).await? {
            Some(message) => {
                position = message.sequence;
                let report: Report = decode(&message)?;
                let ticket = report.ended.id;
                if ticket < *instances && !results.contains_key(&ticket) {
                    results.insert(ticket, collector.receive(report).await?);
                    step();
                }
            }
            // It was closed before that last look, so nothing more will come.
            None if !is_open => break,
            None if notifications.arrive(POLL_INTERVAL).await => {}
            None => is_open = retry(async || streams.manifests.has(id).await).await?,
        }
    }
    retry(async || streams.close(id).await).await?;
    retry(async || streams.results.remove(format!("{id}.>")).await).await?;
    let missing = instances - results.len();
    Ok(Collected { results: results.into_values().collect(), missing })
}

struct Collector<'a> {
    streams: &'a Streams,
    receipt: &'a Receipt,
    folder: &'a Path,
    /// The tickets whose results are both here and on the server.
    batch: Vec<usize>,
    batch_bytes: u64,
}

impl Collector<'_> {
    /// One that an earlier collection left in the folder.
    fn result(&self, ticket: usize) -> Option<InstanceResult> {
        let folder = self.folder.join(ticket.to_string());
        let ended = serde_json::from_slice(&fs::read(folder.join(ENDED_FILE)).ok()?).ok()?;
        Some(InstanceResult::of(ended, folder))
    }

    /// An instance's folder gets its name only once it is whole.
    async fn receive(&mut self, Report { ended, files }: Report) -> Result<InstanceResult> {
        let (results, id, ticket) = (&self.streams.results, &self.receipt.id, ended.id);
        let whole = self.folder.join(ticket.to_string());
        let partial = whole.with_extension("partial");
        let fetch = async |hash| results.piece(format!("{id}.{ticket}.files.{hash}"), hash).await;
        self.batch_bytes += files.unpack(&partial, fetch).await?;
        fs::write(partial.join(ENDED_FILE), format!("{:#}\n", serde_json::json!(ended)))
            .and_then(|()| fs::rename(&partial, &whole))
            .map_err(Error::at(&whole))?;

        self.batch.push(ticket);
        if self.batch_bytes > BATCH_BYTES {
            self.batch_bytes = 0;
            for ticket in self.batch.drain(..) {
                retry(async || results.remove(format!("{id}.{ticket}.>")).await).await?;
            }
        }
        Ok(InstanceResult::of(ended, whole))
    }
}
