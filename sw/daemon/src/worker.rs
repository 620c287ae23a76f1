//! An instance's process, with the daemon's ends of all that leads to it.

use std::io;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use ferrogate_instance::{Journal, Shared, is_stopped};
use ferrogate_runtime::remote::{self, Peer, Service, Update};
use tokio::net::unix::pipe::Receiver;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::process::Process;

/// It may run several instances of a built-in application, one after another.
pub(crate) struct Worker {
    pub process: Process,
    pub journal: Shared<Journal>,
    pub tasks: remote::Session,
    /// It is watched for reading alone, or the daemon would be woken just as the process sets off.
    pub socket: Receiver,
    /// What is to be written to that.
    pub updates: UnboundedReceiver<Update>,
}

impl Worker {
    pub fn new(
        service: &Arc<Service>,
        process: Process,
        socket: UnixStream,
        journal: Shared<Journal>,
    ) -> io::Result<Self> {
        let socket = Receiver::from_owned_fd_unchecked(socket.into())?;
        let (sender, updates) = mpsc::unbounded_channel();
        let tasks = remote::Session::new(service, Outbox { sender, process: process.id() });
        Ok(Self { process, journal, tasks, socket, updates })
    }
}

/// The runtime's way to the process, from any of its threads.
struct Outbox {
    sender: UnboundedSender<Update>,
    process: u32,
}

impl Peer for Outbox {
    fn send(&self, update: Update) {
        // The process may have ended meanwhile.
        let _ = self.sender.send(update);
    }

    fn is_stopped(&self) -> bool {
        is_stopped(self.process)
    }
}
