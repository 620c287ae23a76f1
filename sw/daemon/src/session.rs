//! The conversation with a running instance.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use ferrogate_instance::wire::{self, Header, Message};
use ferrogate_instance::{Journal, Shared, is_stopped};
use ferrogate_runtime::remote::{self, Hold, Peer, Update};
use ferrogate_trace::Name;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::select;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::Report;
use crate::allocation::Grant;
use crate::daemon::Daemon;

pub(crate) struct Session<'a> {
    pub daemon: &'a Daemon,
    pub journal: Shared<Journal>,
    pub grant: Grant,
    pub report: RefCell<Report>,
    instance: (usize, &'a str),
    process: u32,
    tasks: remote::Session,
}

/// The runtime's way to an instance, from any of its threads.
struct Outbox {
    updates: UnboundedSender<Update>,
    process: u32,
}

impl Peer for Outbox {
    fn send(&self, update: Update) {
        // The instance may have ended meanwhile.
        let _ = self.updates.send(update);
    }

    fn is_stopped(&self) -> bool {
        is_stopped(self.process)
    }
}

impl<'a> Session<'a> {
    /// That of the instance with this id and name. It also gives what [`serve`](Self::serve) is to send.
    pub fn new(
        daemon: &'a Daemon,
        (id, name): (usize, &'a Name),
        (process, journal): (u32, Shared<Journal>),
        (grant, hold): (Grant, Hold),
    ) -> (Self, UnboundedReceiver<Update>) {
        let (instance, (updates, queued)) = ((id, name.as_str()), mpsc::unbounded_channel());
        let tasks =
            remote::Session::new(&daemon.service, instance, hold, Outbox { updates, process });
        let report = RefCell::default();
        (Self { daemon, journal, grant, report, instance, process, tasks }, queued)
    }

    /// Answers the instance until its socket is closed or garbled.
    pub async fn serve(
        &self,
        incoming: &mut Receiver,
        queued: UnboundedReceiver<Update>,
    ) -> io::Result<()> {
        let outgoing = incoming.as_fd().try_clone_to_owned()?;
        select! {
            outcome = self.listen(incoming) => outcome,
            outcome = send_all(outgoing, queued) => outcome,
        }
    }

    /// A count that grows with the instance's calls, and whether it is running one now.
    pub fn activity(&self) -> (u64, bool) {
        let (tasks, is_running) = self.tasks.activity();
        let has_cpu = self.daemon.setup.cpu_slots.is_held_by(self.process);
        (tasks.wrapping_add(self.journal.written()), is_running || has_cpu)
    }

    pub fn read_journal(&self) {
        let Daemon { settings, setup, log_router, .. } = self.daemon;
        self.journal.read(|entry| {
            if let Some(event) = entry.event(self.instance, &settings.about.units[..setup.cpus]) {
                log_router.log(Some(self.instance.0), event);
            }
        });
    }

    async fn listen(&self, incoming: &mut Receiver) -> io::Result<()> {
        let mut incoming = BufReader::new(incoming);
        loop {
            let mut header = Header::default();
            incoming.read_exact(&mut header).await?;
            let mut contents = wire::room(header)?;
            incoming.read_exact(&mut contents).await?;
            match wire::decode(&contents)? {
                Message::Request(request) => {
                    let received = self.tasks.receive(request, self.grant.barred());
                    received.ok_or(io::ErrorKind::InvalidData)?;
                }
                Message::ReadJournal => self.read_journal(),
                Message::Report(text) => drop(self.report.replace(serde_json::from_str(&text)?)),
            }
        }
    }
}

/// A failure to write is passed over, so that what a process said before it died is still heard.
async fn send_all(socket: OwnedFd, mut queued: UnboundedReceiver<Update>) -> io::Result<()> {
    let mut next = queued.recv().await;
    let mut socket = Sender::from_owned_fd_unchecked(socket)?;
    while let Some(update) = next {
        let _ = socket.write_all(&wire::encode(&update)).await;
        next = queued.recv().await;
    }
    Ok(())
}
