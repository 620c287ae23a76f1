//! Takes work until it is told to stop, and finishes it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use std::{io, panic, process, thread};

use ferrogate_apps::{Arrivals, MAX_PERIOD};
use ferrogate_instance::Setup;
use ferrogate_runtime::remote::Service;
use ferrogate_runtime::{Event, Runtime};
use ferrogate_trace::{About, Logs, Name, Record, Recorder, Totals};
use rand::SeedableRng;
use rand_pcg::Pcg64;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, Semaphore, mpsc, oneshot, watch};
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{sleep, timeout};
use tokio::{runtime, select};

use crate::pool::Pool;
use crate::protocol::{Ended, MAX_UNFINISHED, Program, Series, Status};
use crate::roster::Roster;
use crate::supervisor::Instance;
use crate::{Error, Listener, Nursery, connection, library, to_record};

/// The most instances that run at once. Any more that are due wait their turn.
const MAX_RUNNING: usize = 256;
/// How long clients get to read their last answers.
const FAREWELL: Duration = Duration::from_secs(1);

/// How a daemon behaves.
pub struct Settings {
    /// What its logs say about it.
    pub about: About,
    /// The folder of the logs, which must exist.
    pub logs: PathBuf,
    /// Its policy, as the user spelled it.
    pub scheduler: String,
    /// How the instances of a series are spaced.
    pub arrivals: Arrivals,
    /// Whether it stops once it has had work and has none.
    pub exit_when_idle: bool,
    /// Whether every library's barriers have four fields.
    pub counted_barriers: bool,
    /// The CPU time without a call after which an instance is taken to be in an endless loop.
    pub stuck_after: Option<Duration>,
}

/// What a daemon did.
pub struct Summary {
    /// Its last state.
    pub status: Status,
    /// The totals of its logs.
    pub totals: Totals,
}

/// Runs a daemon until it is stopped. `runtime` must be that of the nursery's [`Setup`].
pub fn run(
    nursery: Nursery,
    listener: Listener,
    runtime: Runtime,
    settings: Settings,
) -> Result<Summary, Error> {
    let service = Service::new(nursery.setup.catalogue.clone(), nursery.setup.origin);
    let logs = Logs::create(&settings.logs, &settings.about)?;
    let scheduler = settings.scheduler.clone();
    let (recorder, writer) = logs.start(|failure| log::error!("The logs have stopped: {failure}"));
    let (units_failed, failure) = oneshot::channel();

    let (served, ended) = thread::scope(|scope| {
        let (service, socket) = (&service, &listener.socket);
        let for_instances = recorder.clone();
        let front = scope.spawn(move || {
            let _closing = Closing(service);
            let tasks = runtime::Builder::new_current_thread().enable_all().build()?;
            let daemon =
                Rc::new(Daemon::new(nursery, Arc::clone(service), for_instances, settings));
            LocalSet::new().block_on(&tasks, daemon.serve(socket.try_clone()?, failure))?;
            io::Result::Ok((daemon.status(), daemon.mourners.take()))
        });
        let observer = &mut move |event: Event| {
            if let Event::Rerun(rerun) = event {
                log::warn!("A CPU reran a task that {} failed: {}", rerun.unit, rerun.cause);
            }
            to_record(event).into_iter().for_each(|record| log(&recorder, &scheduler, record));
        };
        let Runtime { platform, cpus, policy, costs, seed, .. } = runtime;
        let served = Runtime { platform, cpus, policy, costs, seed, observer: Some(observer) }
            .serve(service);
        drop::<oneshot::Sender<()>>(units_failed);
        (served, front.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    });
    drop(listener);
    let totals = writer.finish()?;
    served?;
    let (status, _mourners) = ended?;
    Ok(Summary { status, totals })
}

/// Lets the thread of the units go, however the other one ends.
struct Closing<'a>(&'a Service);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

fn log(recorder: &Recorder, scheduler: &str, record: Record) {
    if let Record::Round(round) = &record {
        log::trace!("The {scheduler} scheduler placed {} tasks", round.ready);
    }
    recorder.log(record);
}

pub(crate) struct Daemon {
    pub settings: Settings,
    pub setup: &'static Setup,
    pub cpus: Vec<Name>,
    pub service: Arc<Service>,
    pub pool: Pool,
    pub room: Semaphore,
    pub roster: RefCell<Roster>,
    /// Connections that last until the logs are complete.
    pub mourners: RefCell<Vec<UnixStream>>,
    recorder: Recorder,
    gaps: RefCell<Pcg64>,
    is_stopping: Cell<bool>,
    failure: RefCell<Option<io::Error>>,
    /// Rung when the daemon may be done.
    changed: Notify,
    /// Has a receiver for each client that is being answered.
    answering: watch::Sender<()>,
}

impl Daemon {
    fn new(
        nursery: Nursery,
        service: Arc<Service>,
        recorder: Recorder,
        settings: Settings,
    ) -> Self {
        let setup = nursery.setup;
        Self {
            cpus: settings.about.units.iter().take(setup.cpus).map(Name::from).collect(),
            settings,
            setup,
            service,
            pool: Pool::new(nursery),
            room: Semaphore::new(MAX_RUNNING),
            roster: RefCell::default(),
            mourners: RefCell::default(),
            recorder,
            gaps: Pcg64::seed_from_u64(setup.seed).into(),
            is_stopping: Cell::new(false),
            failure: RefCell::default(),
            changed: Notify::new(),
            answering: watch::Sender::new(()),
        }
    }

    async fn serve(
        self: &Rc<Self>,
        socket: std::os::unix::net::UnixListener,
        units_failed: oneshot::Receiver<()>,
    ) -> io::Result<()> {
        let socket = UnixListener::from_std(socket)?;
        let mut signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let [terminate, interrupt] = &mut signals;
        let daemon = Rc::clone(self);
        spawn_local(async move {
            select! {
                _ = units_failed => daemon.stop(true),
                never = daemon.pool.refill() => never,
            }
        });
        while !self.is_done() {
            select! {
                accepted = socket.accept() => match accepted {
                    Ok((stream, _)) => drop(spawn_local(connection::answer(Rc::clone(self), stream))),
                    // It is out of files until some client or instance leaves.
                    Err(_) => sleep(Duration::from_millis(10)).await,
                },
                _ = terminate.recv() => self.stop(false),
                // A second Ctrl-C is from someone who will not wait.
                _ = interrupt.recv() => self.stop(self.is_stopping.get()),
                () = self.changed.notified() => {}
            }
        }
        self.is_stopping.set(true);
        let _ = timeout(FAREWELL, self.answering.closed()).await;
        self.failure.take().map_or(Ok(()), Err)
    }

    fn is_done(&self) -> bool {
        let roster = self.roster.borrow();
        let is_spent = self.settings.exit_when_idle && roster.submitted > 0;
        roster.unfinished() == 0 && (self.is_stopping.get() || is_spent)
    }

    /// Accepts all of the series or none. Gives their instances' ids, and what tells of their ends.
    pub fn submit(
        self: &Rc<Self>,
        series: Vec<Series>,
    ) -> Result<(Range<usize>, mpsc::UnboundedReceiver<Ended>), String> {
        let count = series.iter().map(|series| series.instances).fold(0, usize::saturating_add);
        if self.is_stopping.get() {
            return Err("the daemon is stopping, and takes no more work".into());
        } else if count > MAX_UNFINISHED - self.roster.borrow().unfinished() {
            return Err(format!("at most {MAX_UNFINISHED} instances may be waiting or running"));
        }
        let series: Vec<_> =
            series.into_iter().map(|series| self.check(series)).collect::<Result<_, _>>()?;

        let (first, (ends, ended)) = (self.roster.borrow().submitted, mpsc::unbounded_channel());
        let (_hold, received_ns) = (self.service.hold(), self.service.now());
        for series in series.into_iter().map(Rc::new) {
            let (name, mut arrival_ns) = (series.program.name(), received_ns);
            log::info!("Accepted {} of {name}", series.instances);
            for number in 0..series.instances {
                let gap = self.settings.arrivals.gap(series.period, &mut self.gaps.borrow_mut());
                arrival_ns += if number == 0 { series.period } else { gap }.as_nanos() as u64;
                let (id, cancelled) = self.roster.borrow_mut().enter(name.clone());
                let (ring, due) = oneshot::channel();
                self.service.at(arrival_ns, move |hold| drop(ring.send(hold)));
                let instance =
                    Instance { id, name: Name::from(&name), number, arrival_ns, due, cancelled };
                let (daemon, series, ends) = (Rc::clone(self), Rc::clone(&series), ends.clone());
                spawn_local(async move {
                    let ended = instance.run(&daemon, &series).await;
                    daemon.conclude(&ended);
                    // Its client may not have waited.
                    let _ = ends.send(ended);
                });
            }
        }
        Ok((first..first + count, ended))
    }

    fn check(&self, mut series: Series) -> Result<Series, String> {
        if series.period > MAX_PERIOD {
            return Err(format!(
                "a period must be at most {MAX_PERIOD:?}, not {:?}",
                series.period
            ));
        }
        if let Program::Library { path, otherwise, counted_barriers } = &mut series.program {
            *path = library::find(path, otherwise.take().as_deref())?;
            *counted_barriers |= self.settings.counted_barriers;
        }
        Ok(series)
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
        self.is_stopping.set(true);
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

    pub fn log(&self, record: Record) {
        log(&self.recorder, &self.settings.scheduler, record);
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
            logs: self.settings.logs.display().to_string(),
            stopping: self.is_stopping.get(),
            waiting: roster.unfinished() - running.len(),
            running,
            ended: roster.submitted - roster.unfinished(),
            failed: roster.failed,
            failures: roster.failures.clone().into(),
        }
    }
}
