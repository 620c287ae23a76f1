//! What the fleet has, and what it is doing.

use async_nats::Request;
use async_nats::jetstream::context::ConsumerInfoErrorKind;
use ferrogate_daemon::allocation::Offer;
use ferrogate_daemon::protocol::Status;
use futures_util::future::join_all;
use serde::Serialize;

use crate::error::{Error, Result};
use crate::messages::Receipt;
use crate::streams::{LEASE, Streams, status_subject};

/// A fleet at one moment.
pub struct FleetStatus {
    /// By their names.
    pub boards: Vec<Board>,
    /// Oldest first.
    pub submissions: Vec<Progress>,
}

/// A board that has joined, and has not left.
pub struct Board {
    /// What it advertised.
    pub offer: Offer,
    /// What it is doing, unless it is offline.
    pub status: Option<Status>,
}

/// How far a submission has come.
#[derive(Serialize)]
pub struct Progress {
    /// Which it is.
    #[serde(flatten)]
    pub receipt: Receipt,
    /// How many of its instances no board has taken.
    pub waiting: u64,
    /// How many are on boards.
    pub running: usize,
}

pub(super) async fn status(streams: &Streams) -> Result<FleetStatus> {
    let mut submissions = Vec::new();
    for receipt in streams.results.all::<Receipt>("*.receipt").await? {
        let (waiting, running) =
            match streams.tickets.stream.consumer_info(receipt.id.to_string()).await {
                Ok(queue) => (queue.num_pending, queue.num_ack_pending),
                Err(cause) if cause.kind() == ConsumerInfoErrorKind::NotFound => (0, 0),
                Err(cause) => return Err(Error::server(cause)),
            };
        submissions.push(Progress { receipt, waiting, running });
    }
    let boards =
        join_all(offers(streams).await?.into_iter().map(|offer| ask(streams, offer))).await;
    Ok(FleetStatus { boards, submissions })
}

pub(super) async fn offers(streams: &Streams) -> Result<Vec<Offer>> {
    let mut offers: Vec<Offer> = streams.boards.all("*").await?;
    offers.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(offers)
}

/// Asks the board of an offer what it is doing.
pub(super) async fn ask(streams: &Streams, offer: Offer) -> Board {
    let request = Request::new().timeout(Some(LEASE));
    let answer = streams.client.send_request(status_subject(&offer.name), request).await.ok();
    Board { offer, status: answer.and_then(|answer| serde_json::from_slice(&answer.payload).ok()) }
}
