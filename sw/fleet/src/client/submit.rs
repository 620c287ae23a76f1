//! Puts a submission on the server.

use std::collections::HashSet;
use std::time::Duration;

use async_nats::jetstream::consumer::pull::Config;
use ferrogate_daemon::allocation::{Name, Requirement};
use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::{Instant, sleep};

use super::order::Order;
use super::status::{Board, ask, offers};
use crate::error::{Error, Result, refuse};
use crate::file_tree::{FileTree, Item};
use crate::messages::{Manifest, Receipt, Series};
use crate::streams::{BOARDS_TOPIC, LEASE, RETENTION, Streams};

/// Scripts start a board or a server in the background and submit on their next line.
const START_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(50);
/// How many tickets are on their way at once.
const MAX_IN_FLIGHT: usize = 256;

pub(super) async fn submit(streams: &Streams, order: &Order, step: &dyn Fn()) -> Result<Receipt> {
    check(streams, &order.requirements).await?;
    let manifest = match ship(streams, order, step).await {
        Err(Error::Full(_)) => {
            evict(streams).await?;
            ship(streams, order, &|| ()).await?
        }
        shipped => shipped?,
    };
    let id = format!("{:012x}", rand::random::<u64>() >> 16);
    let receipt = Receipt {
        id: id.parse().expect("digits make a name"),
        apps: order.series.iter().map(|series| series.app.clone()).collect(),
        instances: order.series.iter().map(|series| series.instances).sum(),
    };
    if let Err(cause) = open(streams, &receipt, &manifest, step).await {
        // What cannot be taken back now expires.
        if streams.close(&receipt.id).await.is_ok() {
            let _ = streams.results.remove(format!("{id}.>")).await;
        }
        return Err(cause);
    }
    Ok(receipt)
}

/// Refuses requirements that no board meets, with each board's reason.
async fn check(streams: &Streams, requirements: &[Requirement]) -> Result<()> {
    let began = Instant::now();
    loop {
        let (mut reasons, mut suitable) = (Vec::new(), FuturesUnordered::new());
        for offer in offers(streams).await? {
            match offer.admit(requirements) {
                Ok(_) => suitable.push(ask(streams, offer)),
                Err(reason) => reasons.push(reason),
            }
        }
        let may_come = reasons.is_empty() || !suitable.is_empty();
        while let Some(Board { offer, status }) = suitable.next().await {
            reasons.push(match status {
                Some(status) if !status.stopping => return Ok(()),
                Some(_) => format!("board `{}` is stopping", offer.name),
                None => format!("board `{}` is offline", offer.name),
            });
        }
        if may_come && began.elapsed() < START_TIMEOUT {
            sleep(RETRY).await;
        } else if reasons.is_empty() {
            refuse!("the fleet has no board; start one with `ferrogate daemon --fleet URL`");
        } else {
            refuse!("no board can run it:\n  {}", reasons.join("\n  "));
        }
    }
}

/// Stores the pieces that the server lacks.
async fn ship(streams: &Streams, order: &Order, step: &dyn Fn()) -> Result<Manifest> {
    let store = async |hash, bytes| match streams.files.has(hash).await? {
        true => Ok(()),
        false => streams.files.put_bytes(hash, bytes).await,
    };
    let pack = async |items: &[Item]| FileTree::pack(items, 0, &store, step).await;
    let mut series = Vec::new();
    for &Series { ref app, ref entry, instances, ref code, ref inputs } in &order.series {
        let (code, inputs) = (pack(code).await?, pack(inputs).await?);
        series.push(Series { app: app.clone(), entry: entry.clone(), instances, code, inputs });
    }
    Ok(Manifest { series, requirements: order.requirements.clone(), timeout: order.timeout })
}

/// Drops the pieces that no open submission needs.
async fn evict(streams: &Streams) -> Result<()> {
    let stored = streams.files.keys("*").await?;
    let open: Vec<Manifest> = streams.manifests.all("*").await?;
    let hashes = open.iter().flat_map(Manifest::file_trees).flat_map(FileTree::hashes);
    let needed: HashSet<_> = hashes.map(|hash| hash.to_string()).collect();
    for hash in stored.iter().filter(|hash| !needed.contains(*hash)) {
        streams.files.remove(hash).await?;
    }
    Ok(())
}

/// The manifest goes last, since no board takes a ticket before it is there.
async fn open(
    streams: &Streams,
    receipt: &Receipt,
    manifest: &Manifest,
    step: &dyn Fn(),
) -> Result<()> {
    let Receipt { id, instances, .. } = receipt;
    streams.tickets.stream.create_consumer(queue(streams, id)).await.map_err(Error::server)?;
    let tickets = stream::iter(0..*instances).map(|ticket| streams.tickets.add(id, ticket));
    tickets.buffered(MAX_IN_FLIGHT).map_ok(|()| step()).try_collect::<()>().await?;
    streams.results.put(format!("{id}.receipt"), receipt).await?;
    // Until the manifest is there, nothing keeps another submitter from evicting its pieces.
    for hash in manifest.file_trees().flat_map(FileTree::hashes) {
        if !streams.files.has(hash).await? {
            refuse!("the server dropped its files to make room; submit it again");
        }
    }
    streams.manifests.put(id, manifest).await?;
    streams.notify(BOARDS_TOPIC).await;
    streams.client.flush().await.map_err(Error::server)
}

/// The consumer from which all boards pull a submission's tickets.
fn queue(streams: &Streams, id: &Name) -> Config {
    Config {
        durable_name: Some(id.to_string()),
        filter_subject: streams.tickets.subject(id),
        ack_wait: LEASE,
        max_ack_pending: -1,
        inactive_threshold: RETENTION,
        ..Config::default()
    }
}
