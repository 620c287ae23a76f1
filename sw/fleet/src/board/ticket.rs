//! The right to run one instance, which lapses unless its holder keeps renewing it.

use std::time::Duration;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::{sleep, timeout};

use crate::error::{Error, Result};
use crate::streams::{LEASE, REQUEST_TIMEOUT};

const RENEWAL_INTERVAL: Duration = LEASE.checked_div(4).unwrap();

/// Dropping it lets it lapse.
pub(super) struct Ticket {
    /// Its instance's position in the submission.
    pub number: usize,
    /// How often it has been handed out, this time included.
    pub attempt: i64,
    message: Message,
    renewing: JoinHandle<()>,
}

impl Ticket {
    /// One that is free now, if there is any.
    pub async fn pull(consumer: &PullConsumer) -> Result<Option<Self>> {
        let batch = consumer.fetch().max_messages(1).messages().await;
        let answer = timeout(REQUEST_TIMEOUT, batch.map_err(Error::server)?.next()).await;
        let Some(message) = answer.map_err(Error::server)? else { return Ok(None) };
        let message = message.map_err(Error::server)?;
        let number = serde_json::from_slice(&message.payload).map_err(Error::server)?;
        let attempt = message.info().map_err(Error::server)?.delivered;
        let renewed = message.clone();
        let renewing = spawn_local(async move {
            loop {
                sleep(RENEWAL_INTERVAL).await;
                // At worst the instance runs twice.
                let _ = renewed.ack_with(AckKind::Progress).await;
            }
        });
        Ok(Some(Self { number, attempt, message, renewing }))
    }

    /// Has the server forget it. If that is lost, its next holder finds that it has a result.
    pub async fn finish(self) {
        let _ = self.message.ack().await;
    }

    /// Frees it for another board without waiting for it to lapse.
    pub async fn give_back(self) {
        let _ = self.message.ack_with(AckKind::Nak(None)).await;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.renewing.abort();
    }
}
