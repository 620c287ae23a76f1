//! Processes that are forked ahead of need.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::process::ExitStatus;
use std::time::Duration;

use ferrogate_instance::{Journal, Shared};
use nix::time::clock_getcpuclockid;
use rustix::process::{Pid, PidfdFlags, Signal, kill_process, kill_process_group, pidfd_open};
use tokio::net::unix::pipe::Receiver;
use tokio::sync::Notify;
use tokio::task::yield_now;
use tokio::time::{Instant, timeout};

use crate::Nursery;

/// Enough for a burst of a hundred.
const MOST_SPARES: usize = 128;
/// Each takes about a sixteenth of this.
const MEMORY_PER_SPARE: usize = 12 << 20;
/// Forking waits until no instance has started for this long, so as not to slow any down. With
/// half the spares gone it waits only for a burst to pass.
const LULL: Duration = Duration::from_millis(50);

/// An instance's process.
pub(crate) struct Process {
    id: Pid,
    pub journal: Shared<Journal>,
    exit: Receiver,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.id.as_raw_pid() as u32
    }

    pub async fn exited(&self) {
        // This fails only when the daemon is shutting down.
        let _ = self.exit.readable().await;
    }

    /// Ends it and what it has started, unless they have ended.
    pub fn kill(&self) {
        let _ = kill_process_group(self.id, Signal::KILL);
        let _ = kill_process(self.id, Signal::KILL);
    }

    /// The CPU time of all its threads.
    pub fn cpu_time(&self) -> Duration {
        let clock = clock_getcpuclockid(nix::unistd::Pid::from_raw(self.id.as_raw_pid()));
        clock.and_then(|clock| clock.now()).map_or(Duration::ZERO, Duration::from)
    }
}

pub(crate) struct Pool {
    nursery: Nursery,
    spares: RefCell<Vec<(Process, UnixStream)>>,
    last_taken: Cell<Instant>,
    taken: Notify,
}

impl Pool {
    pub fn new(nursery: Nursery) -> Self {
        let last_taken = Cell::new(Instant::now() - LULL);
        Self { nursery, spares: RefCell::default(), last_taken, taken: Notify::new() }
    }

    /// A process that has been sent `start`, and its socket. That is watched for reading alone, or
    /// the daemon would be woken, and take a core, just as the process sets off.
    pub fn start(&self, start: &[u8]) -> io::Result<(Process, Receiver)> {
        self.last_taken.set(Instant::now());
        self.taken.notify_one();
        let (process, socket) = loop {
            let spare = self.spares.borrow_mut().pop();
            let Some((process, mut socket)) = spare else { break self.fork(start)? };
            if socket.write_all(start).is_ok() {
                break (process, socket);
            }
            // Something has killed it while it waited.
            process.kill();
            self.reap(&process)?;
        };
        Ok((process, Receiver::from_owned_fd_unchecked(socket.into())?))
    }

    /// Gives the status of a process that has ended, and frees what it held.
    pub fn reap(&self, process: &Process) -> io::Result<ExitStatus> {
        self.nursery.setup.commons.reclaim(process.id());
        self.nursery.reap(process.id)
    }

    /// Keeps the pool full, for ever.
    pub async fn refill(&self) -> ! {
        let memory = rustix::system::sysinfo();
        let units_per_spare = MEMORY_PER_SPARE / (memory.mem_unit as usize).max(1);
        let wanted = MOST_SPARES.min(memory.totalram as usize / units_per_spare.max(1));
        loop {
            let spares = self.spares.borrow().len();
            let pause = match spares < wanted / 2 {
                true => self.nursery.setup.rush(),
                false => LULL.saturating_sub(self.last_taken.get().elapsed()),
            };
            if !pause.is_zero() {
                // Either way, look again as soon as there is one spare fewer.
                let _ = timeout(pause, self.taken.notified()).await;
                continue;
            }
            // If no more can be forked, the instance that needs one will say why.
            match (spares < wanted).then(|| self.fork(&[])) {
                Some(Ok(spare)) => self.spares.borrow_mut().push(spare),
                _ => self.taken.notified().await,
            }
            yield_now().await;
        }
    }

    /// A process that finds `start` in its socket. That is empty for a spare.
    fn fork(&self, start: &[u8]) -> io::Result<(Process, UnixStream)> {
        let ((mut ours, theirs), (journal, file)) = (UnixStream::pair()?, Shared::new()?);
        ours.set_nonblocking(true)?;
        ours.write_all(start)?;
        let id = self.nursery.spawn(&theirs, &file)?;
        drop((theirs, file));
        // A process's file is readable once it has ended, like a pipe whose writer has gone.
        let exit = Receiver::from_owned_fd_unchecked(pidfd_open(id, PidfdFlags::empty())?)?;
        Ok((Process { id, journal, exit }, ours))
    }
}
