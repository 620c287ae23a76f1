//! The daemon's side of a [fork server](crate::fork_server), and of the processes that it forks.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::io::{AsyncReadExt, BufReader, Interest};
use tokio::net::UnixStream;
use tokio::select;
use tokio::sync::{mpsc, oneshot, watch};

use crate::fork_server::{FILES_SPACE, FORKED};

/// Holds a process's status once it has ended.
type Exit = watch::Receiver<Option<ExitStatus>>;
type Reply = oneshot::Sender<io::Result<(i32, Exit)>>;

struct Request {
    number: i32,
    files: Vec<OwnedFd>,
    reply: Option<Reply>,
}

/// Makes requests of one fork server, which ends once no clone of this is left.
#[derive(Clone)]
pub(crate) struct Spawner(mpsc::UnboundedSender<Request>);

impl Spawner {
    /// Also gives the task that talks to the server. That fails if the server dies.
    pub fn new(socket: UnixStream) -> (Self, impl Future<Output = io::Result<()>>) {
        let (requests, queue) = mpsc::unbounded_channel();
        (Self(requests), relay(socket, queue))
    }

    pub fn is_alive(&self) -> bool {
        !self.0.is_closed()
    }

    /// Has the server fork. `request` says what, and `files` go to the child.
    pub async fn fork(&self, request: i32, files: Vec<OwnedFd>) -> io::Result<Process> {
        let (reply, forked) = oneshot::channel();
        // If this fails, so does the wait.
        let _ = self.0.send(Request { number: request, files, reply: Some(reply) });
        let (id, exit) = forked.await.map_err(|_| io::Error::other("its fork server died"))??;
        Ok(Process { id, exit, parent: self.clone() })
    }
}

/// Requests do not wait for the answers before them, so a server forks while the daemon works.
async fn relay(
    mut socket: UnixStream,
    mut queue: mpsc::UnboundedReceiver<Request>,
) -> io::Result<()> {
    let ((events, requests), unanswered) = (socket.split(), RefCell::new(VecDeque::new()));
    let send_all = async {
        let socket = requests.as_ref();
        while let Some(request) = queue.recv().await {
            socket.async_io(Interest::WRITABLE, || send(socket, &request)).await?;
            unanswered.borrow_mut().extend(request.reply);
        }
        Ok(())
    };
    let receive_all = async {
        let (mut events, mut running) = (BufReader::new(events), HashMap::new());
        loop {
            let (id, status) = (events.read_i32().await?, events.read_i32().await?);
            if status == FORKED {
                let forked = match id {
                    ..0 => Err(io::Error::from_raw_os_error(-id)),
                    _ => Ok((id, watch::Sender::subscribe(running.entry(id).or_default()))),
                };
                // Whoever asked may have given up.
                let _ = unanswered.borrow_mut().pop_front().map(|reply| reply.send(forked));
            } else if let Some(exit) = running.remove(&id) {
                exit.send_replace(Some(ExitStatus::from_raw(status)));
            }
        }
    };
    select! { outcome = send_all => outcome, outcome = receive_all => outcome }
}

fn send(socket: &UnixStream, request: &Request) -> io::Result<usize> {
    let files: Vec<_> = request.files.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); FILES_SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&files));
    let bytes = request.number.to_be_bytes();
    Ok(sendmsg(socket, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL)?)
}

/// A child of a fork server. Dropping it kills it.
pub(crate) struct Process {
    id: i32,
    exit: Exit,
    parent: Spawner,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.id as u32
    }

    /// Waits for it to end. If its server dies, the system kills it.
    pub async fn exited(&self) -> ExitStatus {
        let status = self.exit.clone().wait_for(Option::is_some).await.map(|status| *status);
        status.ok().flatten().unwrap_or(ExitStatus::from_raw(libc::SIGKILL))
    }

    pub fn has_exited(&self) -> bool {
        self.exit.borrow().is_some() || !self.parent.is_alive()
    }

    /// Ends it and what it has started, unless it has ended.
    pub fn kill(&self) {
        if !self.has_exited() {
            let _ = self.parent.0.send(Request { number: self.id, files: Vec::new(), reply: None });
        }
    }

    /// The CPU time of all its threads.
    pub fn cpu_time(&self) -> Duration {
        let clock = clock_getcpuclockid(Pid::from_raw(self.id));
        clock.and_then(|clock| clock.now()).map_or(Duration::ZERO, Duration::from)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
