//! Takes a submission's tickets while the board has room for them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::PullConsumer;
use ferrogate_daemon::allocation::{Amounts, CORE, Capacity, Grant, Name};
use tokio::select;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::Member;
use super::ticket::Ticket;
use crate::error::{Error, Result};
use crate::messages::Manifest;
use crate::streams::retry;

/// How often a board asks for tickets that have come back, once all have been handed out.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// An open submission that this board can run.
pub(super) struct Submission {
    pub member: Rc<Member>,
    pub id: Name,
    pub manifest: Manifest,
    claim: Amounts,
    is_open: watch::Receiver<()>,
    /// The tickets that are here.
    held: RefCell<BTreeSet<usize>>,
}

/// Room for one instance.
pub(super) struct Reservation {
    pub grant: Grant,
    /// It lasts until the result is stored, so that results do not pile up on the board.
    pub slot: OwnedSemaphorePermit,
}

impl Submission {
    /// Fails if the board does not meet the requirements.
    pub fn admit(
        member: &Rc<Member>,
        id: &Name,
        manifest: Manifest,
        is_open: watch::Receiver<()>,
    ) -> std::result::Result<Self, String> {
        let mut claim = member.host.offer().admit(&manifest.requirements)?;
        // This is what keeps work off a busy board.
        claim.entry(Capacity::Cpu).or_insert(CORE);
        let (member, id) = (Rc::clone(member), id.clone());
        Ok(Self { member, id, manifest, claim, is_open, held: RefCell::default() })
    }

    /// Returns once it has been finished or stopped, here or elsewhere.
    pub async fn closed(&self) {
        while self.is_open.clone().changed().await.is_ok() {}
    }

    pub async fn serve(self: Rc<Self>) {
        select! {
            biased;
            () = self.member.host.stopping() => {}
            () = self.closed() => {}
            _ = retry(async || self.take_tickets().await) => {}
        }
    }

    async fn take_tickets(self: &Rc<Self>) -> Result<()> {
        let streams = &self.member.streams;
        // It outlives its consumer if whoever was closing it was cut off.
        while streams.tickets.has(&self.id).await? {
            let consumer = streams.tickets.stream.get_consumer(&self.id.to_string()).await;
            let consumer = &consumer.map_err(Error::server)?;
            while let Some(room) = self.reserve_while_tickets_last(consumer).await?
                && let Some(ticket) = Ticket::pull(consumer).await?
            {
                self.start(ticket, room);
            }
            while streams.tickets.has(&self.id).await? {
                sleep(POLL_INTERVAL).await;
                if self.has_room()
                    && let Some(ticket) = Ticket::pull(consumer).await?
                {
                    self.start(ticket, self.reserve().await);
                    break;
                }
            }
        }
        streams.close(&self.id).await
    }

    fn has_room(&self) -> bool {
        self.member.slots.available_permits() > 0 && self.member.host.has_room(&self.claim)
    }

    async fn reserve(&self) -> Reservation {
        let grant = self.member.host.allocate(&self.claim).await;
        let slot = Arc::clone(&self.member.slots).acquire_owned().await;
        Reservation { grant, slot: slot.expect("the slots are never closed") }
    }

    /// Leaves the queue for room once other boards have taken every ticket.
    async fn reserve_while_tickets_last(
        &self,
        consumer: &PullConsumer,
    ) -> Result<Option<Reservation>> {
        let all_taken = async {
            loop {
                sleep(POLL_INTERVAL).await;
                if consumer.get_info().await.map_err(Error::server)?.num_pending == 0 {
                    return Ok(None);
                }
            }
        };
        select! { room = self.reserve() => Ok(Some(room)), none = all_taken => none }
    }

    fn start(self: &Rc<Self>, ticket: Ticket, room: Reservation) {
        let number = ticket.number;
        // After an outage the server hands out again what the board has been running all along.
        if !self.held.borrow_mut().insert(number) {
            return;
        }
        let (submission, holding) = (Rc::clone(self), self.member.holding.subscribe());
        spawn_local(async move {
            submission.attempt(ticket, room).await;
            submission.held.borrow_mut().remove(&number);
            drop(holding);
        });
    }
}
