//! The conversation with a running instance.

use std::cell::RefCell;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use ferrogate_instance::wire::{self, Header, Reply, Said, Words};
use ferrogate_instance::{Journal, Shared};
use ferrogate_runtime::remote::{Errand, Hold, Label};
use ferrogate_spec::registers::MAX_UNITS;
use ferrogate_trace::Name;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::select;
use tokio::sync::mpsc;

use crate::allocation::Grant;
use crate::daemon::Daemon;
use crate::{Report, records};

pub(crate) struct Session<'a> {
    pub daemon: &'a Daemon,
    pub id: usize,
    pub name: &'a Name,
    pub journal: Shared<Journal>,
    pub grant: Grant,
    /// They keep virtual time still until the instance next waits.
    pub holds: RefCell<Vec<Hold>>,
    pub report: RefCell<Report>,
}

impl Session<'_> {
    /// Answers the instance until its socket is closed or garbled.
    pub async fn serve(&self, socket: UnixStream) -> io::Result<()> {
        // It is watched for reading alone, or the daemon would be woken just as the process sets off.
        let socket = &mut Receiver::from_owned_fd_unchecked(socket.into())?;
        let (outgoing, (replies, queued)) =
            (socket.as_fd().try_clone_to_owned()?, mpsc::unbounded_channel());
        select! {
            outcome = self.listen(socket, replies) => outcome,
            outcome = self.reply(outgoing, queued) => outcome,
        }
    }

    async fn listen(
        &self,
        incoming: &mut Receiver,
        replies: mpsc::UnboundedSender<(Reply, Hold)>,
    ) -> io::Result<()> {
        let mut incoming = BufReader::new(incoming);
        loop {
            let mut header = Header::default();
            incoming.read_exact(&mut header).await?;
            let mut contents = wire::room(header)?;
            incoming.read_exact(&mut contents).await?;
            match wire::decode(&contents)? {
                Said::Task { number, name, outline, inputs, placed } => {
                    let label =
                        Label { app: self.id, app_name: self.name.to_string(), task: number, name };
                    let inputs = inputs.into_iter().map(|Words(words)| words).collect();
                    let (replies, barred) = (replies.clone(), self.grant.barred());
                    // Its own process may have placed it just before another took the unit.
                    let placed = placed.filter(|&(unit, _)| !self.is_among(unit, barred));
                    self.daemon.service.submit(
                        Errand { label, outline, inputs, placed, barred },
                        move |output, hold| {
                            // The instance may have ended meanwhile.
                            let _ =
                                replies.send((Reply { number, output: output.map(Words) }, hold));
                        },
                    );
                }
                Said::Waiting => self.holds.borrow_mut().clear(),
                Said::Journal => self.read_journal(),
                Said::Answer(text) => drop(self.report.replace(serde_json::from_str(&text)?)),
            }
        }
    }

    /// Whether a unit, numbered after the CPUs, has its bit in a set of accelerators.
    fn is_among(&self, unit: usize, accelerators: u32) -> bool {
        let accelerator = unit.wrapping_sub(self.daemon.setup.cpus);
        accelerator < MAX_UNITS && accelerators >> accelerator & 1 == 1
    }

    /// A failure to write is passed over, so that what a process said before it died is still heard.
    async fn reply(
        &self,
        socket: OwnedFd,
        mut queued: mpsc::UnboundedReceiver<(Reply, Hold)>,
    ) -> io::Result<()> {
        let mut batch = Vec::from_iter(queued.recv().await);
        let mut outgoing = Sender::from_owned_fd_unchecked(socket)?;
        while !batch.is_empty() {
            let (replies, holds): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            self.holds.borrow_mut().extend(holds);
            let bytes = replies.iter().map(wire::encode).collect::<Vec<_>>().concat();
            let _ = outgoing.write_all(&bytes).await;
            queued.recv_many(&mut batch, usize::MAX).await;
        }
        Ok(())
    }

    pub fn read_journal(&self) {
        self.journal.read(|entry| {
            let records = records::of_entry(&entry, self.id, self.name, &self.daemon.cpus);
            records
                .into_iter()
                .flatten()
                .for_each(|record| self.daemon.log_router.log(Some(self.id), record));
        });
    }
}
