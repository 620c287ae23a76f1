//! Takes work until it is told to stop, and finishes it.

use std::cell::RefCell;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use std::{io, process};

use ferrogate_instance::Setup;
use ferrogate_runtime::MAX_PERIOD;
use ferrogate_runtime::remote::Service;
use ferrogate_trace::{About, Name};
use rand::SeedableRng;
use rand_pcg::Pcg64;
use tokio::net::UnixListener;
use tokio::select;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, Notify, Semaphore, mpsc, oneshot, watch};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use crate::allocation::{Amounts, Ledger};
use crate::logbook::Logbook;
use crate::pool::Pool;
use crate::protocol::{Ended, MAX_UNFINISHED, Program, Series, Status};
use crate::roster::Roster;
use crate::supervisor::{Admission, Instance, Plan};
use crate::{Agent, Error, Host, Nursery, Settings, connection, library};

/// The most instances that run at once. Any more that are due wait their turn.
const MAX_RUNNING: usize = 256;
/// How long clients get to read their last answers.
const FAREWELL: Duration = Duration::from_secs(1);

/// How far a daemon is from its end. It only moves on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Serving,
    /// It takes no more work.
    Finishing,
    /// It gives up what it has.
    Quitting,
}

pub(crate) struct Daemon {
    pub settings: Settings,
    pub setup: &'static Setup,
    pub cpus: Vec<Name>,
    pub service: Arc<Service>,
    pub pool: Pool,
    pub room: Semaphore,
    pub ledger: Rc<Ledger>,
    pub roster: RefCell<Roster>,
    /// Connections that last until the logs are complete.
    pub mourners: RefCell<Vec<UnixStream>>,
    pub logbook: Logbook,
    gaps: RefCell<Pcg64>,
    phase: watch::Sender<Phase>,
    failure: RefCell<Option<io::Error>>,
    /// Rung when the daemon may be done.
    changed: Notify,
    /// Has a receiver for each client that is being answered.
    answering: watch::Sender<()>,
}

impl Daemon {
    pub fn new(
        nursery: Nursery,
        service: Arc<Service>,
        logbook: Logbook,
        settings: Settings,
    ) -> Self {
        let setup = nursery.setup;
        Self {
            cpus: settings.about.units.iter().take(setup.cpus).map(Name::from).collect(),
            ledger: Ledger::new(settings.offer.capacities.clone(), &settings.units),
            settings,
            setup,
            service,
            pool: Pool::new(nursery),
            room: Semaphore::new(MAX_RUNNING),
            roster: RefCell::default(),
            mourners: RefCell::default(),
            logbook,
            gaps: Pcg64::seed_from_u64(setup.seed).into(),
            phase: watch::Sender::new(Phase::Serving),
            failure: RefCell::default(),
            changed: Notify::new(),
            answering: watch::Sender::new(()),
        }
    }

    pub async fn serve(
        self: &Rc<Self>,
        socket: std::os::unix::net::UnixListener,
        units_failed: oneshot::Receiver<()>,
        agent: Option<Agent>,
    ) -> Result<(), Error> {
        let socket = UnixListener::from_std(socket)?;
        let mut signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let [terminate, interrupt] = &mut signals;
        let mut agent = match agent {
            Some(start) => Some(start(Host(Rc::clone(self))).await?),
            None => None,
        };
        let daemon = Rc::clone(self);
        spawn_local(async move {
            select! {
                _ = units_failed => daemon.stop(true),
                never = daemon.pool.refill() => never,
            }
        });
        while !self.is_done() || agent.is_some() {
            if self.is_done() {
                self.enter(Phase::Finishing);
            }
            select! {
                accepted = socket.accept() => match accepted {
                    Ok((stream, _)) => drop(spawn_local(connection::answer(Rc::clone(self), stream))),
                    // It is out of files until some client or instance leaves.
                    Err(_) => sleep(Duration::from_millis(10)).await,
                },
                _ = terminate.recv() => self.stop(false),
                // A second Ctrl-C is from someone who will not wait.
                _ = interrupt.recv() => self.stop(self.is_stopping()),
                Some(_) = async { Some(agent.as_mut()?.await) } => agent = None,
                () = self.changed.notified() => {}
            }
        }
        self.enter(Phase::Finishing);
        let _ = timeout(FAREWELL, self.answering.closed()).await;
        self.failure.take().map_or(Ok(()), |cause| Err(cause.into()))
    }

    pub fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    pub async fn reaches(&self, phase: Phase) {
        // The sender is the daemon's own, so it lasts.
        let _ = self.phase.subscribe().wait_for(|&now| now >= phase).await;
    }

    fn enter(&self, phase: Phase) {
        self.phase.send_replace(phase.max(self.phase()));
    }

    fn is_stopping(&self) -> bool {
        self.phase() != Phase::Serving
    }

    fn is_done(&self) -> bool {
        let roster = self.roster.borrow();
        let is_spent = self.settings.exit_when_idle && roster.submitted > 0;
        roster.unfinished() == 0 && (self.is_stopping() || is_spent)
    }

    /// Accepts all of the series or none. Gives their instances' ids, and what tells of their ends.
    pub fn submit(
        self: &Rc<Self>,
        series: Vec<Series>,
    ) -> Result<(Range<usize>, mpsc::UnboundedReceiver<Ended>), String> {
        let count = series.iter().map(|series| series.instances).fold(0, usize::saturating_add);
        if self.is_stopping() {
            return Err("the daemon is stopping, and takes no more work".into());
        } else if count > MAX_UNFINISHED - self.roster.borrow().unfinished() {
            return Err(format!("at most {MAX_UNFINISHED} instances may be waiting or running"));
        }
        let series: Vec<_> =
            series.into_iter().map(|series| self.check(series)).collect::<Result<_, _>>()?;

        let (first, (ends, ended)) = (self.roster.borrow().submitted, mpsc::unbounded_channel());
        let (_hold, received_ns) = (self.service.hold(), self.service.now());
        for (Series { program, instances, period, timeout, .. }, claim) in series {
            log::info!("Accepted {instances} of {}", program.name());
            let plan = Rc::new(Plan { program: self.configure(program), timeout, folder: None });
            let (claim, mut arrival_ns) = (Rc::new(Mutex::new(claim)), received_ns);
            for number in 0..instances {
                let gap = self.settings.arrivals.gap(period, &mut self.gaps.borrow_mut());
                arrival_ns += if number == 0 { period } else { gap }.as_nanos() as u64;
                let (admission, ends) = (Admission::Claim(Rc::clone(&claim)), ends.clone());
                let (_, instance) = self.launch(Rc::clone(&plan), number, arrival_ns, admission);
                // Its client may not have waited.
                spawn_local(async move { drop(ends.send(instance.await)) });
            }
        }
        Ok((first..first + count, ended))
    }

    /// Gives the series with its program's full path, and what each of its instances claims.
    fn check(&self, mut series: Series) -> Result<(Series, Amounts), String> {
        if series.period > MAX_PERIOD {
            return Err(format!(
                "a period must be at most {MAX_PERIOD:?}, not {:?}",
                series.period
            ));
        }
        if let Program::Library { path, otherwise, .. } = &mut series.program {
            *path = library::find(path, otherwise.take().as_deref())?;
        }
        self.settings.offer.admit(&series.requirements).map(|claim| (series, claim))
    }

    /// Applies the daemon's own settings to a program.
    pub fn configure(&self, mut program: Program) -> Program {
        if let Program::Library { counted_barriers, .. } = &mut program {
            *counted_barriers |= self.settings.counted_barriers;
        }
        program
    }

    /// Enters an instance in the roster. Gives its id, and what must be awaited to see it through.
    pub fn launch(
        self: &Rc<Self>,
        plan: Rc<Plan>,
        number: usize,
        arrival_ns: u64,
        admission: Admission,
    ) -> (usize, impl Future<Output = Ended> + use<>) {
        let (name, daemon) = (plan.program.name(), Rc::clone(self));
        let (id, cancelled) = self.roster.borrow_mut().enter(name.clone());
        let (ring, due) = oneshot::channel();
        let setup = self.setup;
        self.service.at(arrival_ns, move |hold| {
            setup.note_arrival();
            drop(ring.send(hold));
        });
        let instance = Instance { id, name: Name::from(&name), number, arrival_ns, due, cancelled };
        let life = async move {
            let ended = instance.run(&daemon, &plan, admission).await;
            daemon.conclude(&ended);
            ended
        };
        (id, life)
    }

    fn conclude(&self, ended: &Ended) {
        let Ended { id, app, .. } = ended;
        match (&ended.error, &ended.summary) {
            (Some(error), _) => log::error!("Instance {id} of {app} failed: {error}"),
            (None, Some(summary)) => log::info!("Instance {id} of {app}: {summary}"),
            (None, None) => log::debug!("Instance {id} of {app} has ended"),
        }
        let mut roster = self.roster.borrow_mut();
        roster.leave(ended);
        if !roster.is_any_running() {
            self.setup.commons.clear();
        }
        self.changed.notify_one();
    }

    pub fn stop(&self, now: bool) {
        self.enter(if now { Phase::Quitting } else { Phase::Finishing });
        let mut roster = self.roster.borrow_mut();
        if now {
            roster.cancel_all("the daemon was stopped");
        } else if roster.unfinished() > 0 {
            log::info!("Stopping once {} instances have ended", roster.unfinished());
        }
        self.changed.notify_one();
    }

    /// Stops for want of the nursery, and gives the reason as an instance's.
    pub fn fail(&self, cause: io::Error) -> String {
        let reason = format!("the process that starts instances has died ({cause})");
        self.failure.replace(Some(io::Error::other(reason.clone())));
        self.stop(true);
        reason
    }

    /// Has the daemon wait a little, before it ends, for whoever holds the result.
    pub fn answering(&self) -> watch::Receiver<()> {
        self.answering.subscribe()
    }

    pub fn status(&self) -> Status {
        let (roster, About { timing, setup, units }) =
            (self.roster.borrow(), self.settings.about.clone());
        let running = roster.running();
        Status {
            pid: process::id(),
            setup,
            timing,
            units,
            offer: self.settings.offer.clone(),
            allocated: self.ledger.allocated(),
            logs: self.settings.logs.display().to_string(),
            stopping: self.is_stopping(),
            waiting: roster.unfinished() - running.len(),
            running,
            ended: roster.submitted - roster.unfinished(),
            failed: roster.failed,
            failures: roster.failures.clone().into(),
        }
    }
}
