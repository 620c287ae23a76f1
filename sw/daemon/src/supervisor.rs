//! Sees one instance through from its start to its end.

use std::cell::RefCell;
use std::future::ready;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;
use std::{io, mem};

use ferrogate_instance::wire::{self, Header, Reply, Said, Words};
use ferrogate_runtime::remote::{Errand, Hold, Label};
use ferrogate_spec::registers::MAX_UNITS;
use ferrogate_trace::{App, Name, Record};
use nix::sys::signal::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::select;
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};

use crate::allocation::{Amounts, Grant};
use crate::child::{Finding, Start};
use crate::daemon::Daemon;
use crate::pool::Process;
use crate::protocol::{Ended, Program};
use crate::records;

/// How often an instance's journal is read, and its limits checked.
const TICK: Duration = Duration::from_millis(200);
/// The status of an instance that never ran.
const NOT_RUN: u8 = 1;

/// What the instances of a series have in common.
pub(crate) struct Plan {
    pub program: Program,
    pub timeout: Option<Duration>,
    /// That of a [`Guest`](crate::Guest).
    pub folder: Option<PathBuf>,
}

/// How an instance comes by its share of the board.
pub(crate) enum Admission {
    /// A series lines up at the lock, so that the ledger has only its first instance to wake.
    Claim(Rc<Mutex<Amounts>>),
    Granted(Grant),
}

impl Admission {
    async fn grant(self, daemon: &Daemon) -> Grant {
        match self {
            Self::Claim(claim) => daemon.ledger.allocate(&*claim.lock().await).await,
            Self::Granted(grant) => grant,
        }
    }
}

/// An instance that has been accepted.
pub(crate) struct Instance {
    pub id: usize,
    pub name: Name,
    /// Its position in its series.
    pub number: usize,
    pub arrival_ns: u64,
    pub due: oneshot::Receiver<Hold>,
    pub cancelled: oneshot::Receiver<&'static str>,
}

impl Instance {
    /// Waits until it is due, and runs it.
    pub async fn run(mut self, daemon: &Daemon, plan: &Plan, admission: Admission) -> Ended {
        let (status, Finding { summary, values, error }) =
            match self.start(daemon, plan, admission).await {
                Ok(outcome) => outcome,
                Err(cause) => (NOT_RUN, Finding::failure(cause)),
            };
        Ended {
            id: self.id,
            app: self.name.into(),
            instance: self.number,
            board: daemon.settings.offer.name.clone(),
            status,
            error,
            summary,
            values,
        }
    }

    async fn start(
        &mut self,
        daemon: &Daemon,
        plan: &Plan,
        admission: Admission,
    ) -> Result<(u8, Finding), String> {
        let turn = async {
            let hold = (&mut self.due).await.ok();
            let mut admitted =
                pin!(async { (admission.grant(daemon).await, daemon.room.acquire().await) });
            select! {
                biased;
                admitted = &mut admitted => (admitted, hold.unwrap_or_else(|| daemon.service.hold())),
                () = ready(()) => {
                    // Virtual time must move while it waits for room.
                    drop(hold);
                    (admitted.await, daemon.service.hold())
                }
            }
        };
        let ((grant, _permit), hold) = select! {
            turn = turn => turn,
            Ok(reason) = &mut self.cancelled => return Err(format!("it never started: {reason}")),
        };

        let (start_ns, start): (_, Start) =
            (daemon.service.now(), (plan.program.clone(), self.number, plan.folder.clone()));
        let cannot = |cause: io::Error| match cause.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::UnexpectedEof => daemon.fail(cause),
            _ => format!("the system gave it no process: {cause}"),
        };
        let (process, socket) = daemon.pool.start(&wire::encode(&start)).map_err(cannot)?;
        daemon.setup.commons.reserve(grant.units, process.id());
        daemon.roster.borrow_mut().started(self.id, process.id());
        log::debug!("Instance {} of {} is process {}", self.id, self.name, process.id());
        let supervisor = Supervisor {
            daemon,
            id: self.id,
            name: &self.name,
            process: &process,
            grant,
            holds: RefCell::new(vec![hold]),
            finding: RefCell::default(),
        };
        // Boxed, so that instances that are still waiting take little memory.
        let killed_for =
            Box::pin(supervisor.attend(socket, plan.timeout, &mut self.cancelled)).await;
        let status = daemon.pool.reap(&process).map_err(|cause| daemon.fail(cause))?;

        supervisor.read_journal();
        let mut span_ns = start_ns..daemon.service.now();
        if daemon.setup.origin.is_some() {
            span_ns = process.journal.lifetime_ns(span_ns);
        }
        let (id, name, arrival_ns) = (self.id as u64, self.name.clone(), self.arrival_ns);
        daemon.logbook.log(Some(self.id), Record::App(App { id, name, arrival_ns, span_ns }));
        // It may have ended by itself just before the signal came.
        let killed_for = killed_for.filter(|_| !status.success());
        let (status, fault) = describe(status);
        let finding = supervisor.finding.take();
        Ok((status, Finding { error: killed_for.or(finding.error).or(fault), ..finding }))
    }
}

fn describe(status: ExitStatus) -> (u8, Option<String>) {
    match (status.signal(), status.code().unwrap_or(0)) {
        (Some(number), _) => {
            let name = Signal::try_from(number)
                .map_or(format!("signal {number}"), |name| name.to_string());
            (128 + number as u8, Some(format!("it was killed by {name}")))
        }
        (None, 0) => (0, None),
        (None, code) => (code as u8, Some(format!("it exited with status {code}"))),
    }
}

struct Supervisor<'a> {
    daemon: &'a Daemon,
    id: usize,
    name: &'a Name,
    process: &'a Process,
    grant: Grant,
    /// They keep virtual time still until the instance next waits.
    holds: RefCell<Vec<Hold>>,
    finding: RefCell<Finding>,
}

impl Supervisor<'_> {
    /// Serves the process until it has ended. If it had to be killed, says why.
    async fn attend(
        &self,
        mut socket: Receiver,
        limit: Option<Duration>,
        cancelled: &mut oneshot::Receiver<&'static str>,
    ) -> Option<String> {
        let mut conversation = pin!(self.converse(&mut socket));
        let mut is_silent = false;
        let garbled = async {
            match conversation.as_mut().await {
                Err(cause) if cause.kind() == io::ErrorKind::InvalidData => {}
                _ => {
                    is_silent = true;
                    std::future::pending().await
                }
            }
        };
        let reason = select! {
            () = self.process.exited() => None,
            () = garbled => Some("it wrote to its link to the daemon".into()),
            reason = self.watch(limit) => Some(reason),
            Ok(reason) = cancelled => Some(reason.into()),
        };
        if reason.is_some() {
            self.process.kill();
            self.process.exited().await;
        } else if !is_silent {
            // Its last words may be unread, but a process that it forked may keep the socket open.
            let _ = timeout(TICK, conversation).await;
        }
        reason.map(|reason| format!("it was ended because {reason}"))
    }

    async fn converse(&self, socket: &mut Receiver) -> io::Result<()> {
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
                Said::Answer(text) => drop(self.finding.replace(serde_json::from_str(&text)?)),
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

    /// Keeps the logs and the ledger up to date until the instance breaks a limit, and says which.
    async fn watch(&self, limit: Option<Duration>) -> String {
        let (began, journal) = (Instant::now(), &self.process.journal);
        let (mut calls, mut last_call) = (0, Duration::ZERO);
        let mut last_look = (began, Duration::ZERO);
        loop {
            sleep(limit.map_or(TICK, |limit| TICK.min(limit.saturating_sub(began.elapsed()))))
                .await;
            self.read_journal();
            let (now, cpu_time) = (Instant::now(), self.process.cpu_time());
            let (then, cpu_time_then) = mem::replace(&mut last_look, (now, cpu_time));
            let used = cpu_time.saturating_sub(cpu_time_then);
            self.grant.observe(used.div_duration_f64((now - then).max(TICK)));
            if journal.calls() != calls || journal.is_in_call() {
                (calls, last_call) = (journal.calls(), cpu_time);
            }
            if let Some(limit) = limit.filter(|&limit| began.elapsed() >= limit) {
                return format!("it ran for its --timeout of {limit:?}");
            }
            let spent = cpu_time.saturating_sub(last_call);
            if let Some(limit) = self.daemon.settings.stuck_after.filter(|&limit| spent >= limit) {
                return format!("it used {limit:?} of CPU time without a call; see --stuck-after");
            }
        }
    }

    fn read_journal(&self) {
        self.process.journal.read(|entry| {
            let records = records::of_entry(&entry, self.id, self.name, &self.daemon.cpus);
            records
                .into_iter()
                .flatten()
                .for_each(|record| self.daemon.logbook.log(Some(self.id), record));
        });
    }
}
