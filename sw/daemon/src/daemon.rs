//! Takes work until it is told to stop, and finishes it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem, process};

use ferrogate_instance::Setup;
use ferrogate_runtime::MAX_PERIOD;
use ferrogate_runtime::remote::Service;
use ferrogate_trace::{About, Name};
use rand::SeedableRng;
use rand_pcg::Pcg64;
use tokio::net::UnixListener;
use tokio::select;
use tokio::signal::unix::SignalKind;
use tokio::sync::{Mutex, Notify, OnceCell, Semaphore, mpsc, oneshot, watch};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use crate::allocation::{Allocator, Amounts};
use crate::instance_table::InstanceTable;
use crate::limits::Limits;
use crate::log_router::LogRouter;
use crate::process::Spawner;
use crate::protocol::{Ended, MAX_UNFINISHED, Program, Series, Status};
use crate::signals::StopSignals;
use crate::supervisor::{Admission, Instance};
use crate::template::Template;
use crate::{Agent, Error, Host, Settings, connection, library};

/// How long clients get to read their last answers.
const LAST_ANSWER_TIMEOUT: Duration = Duration::from_secs(1);
const ACCEPT_RETRY: Duration = Duration::from_millis(10);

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
    pub service: Arc<Service>,
    /// That of the first fork server.
    pub spawner: Spawner,
    pub instance_slots: Semaphore,
    pub server_slots: Arc<Semaphore>,
    pub idle_slots: Arc<Semaphore>,
    client_slots: Arc<Semaphore>,
    pub allocator: Rc<Allocator>,
    pub instances: RefCell<InstanceTable>,
    /// Connections that last until the logs are complete.
    pub stop_clients: RefCell<Vec<UnixStream>>,
    pub log_router: LogRouter,
    gaps: RefCell<Pcg64>,
    phase: watch::Sender<Phase>,
    /// The files that built-in applications have been given in the folder of the logs.
    outputs: RefCell<HashSet<PathBuf>>,
    /// Notified when the daemon may be done.
    changed: Notify,
    /// Has a receiver for each client that is being answered.
    answering: watch::Sender<()>,
}

impl Daemon {
    pub fn new(
        setup: &'static Setup,
        spawner: Spawner,
        service: Arc<Service>,
        log_router: LogRouter,
        settings: Settings,
    ) -> Self {
        let limits = Limits::raise();
        Self {
            allocator: Allocator::new(settings.offer.capacities.clone(), &settings.units),
            settings,
            setup,
            service,
            spawner,
            instance_slots: Semaphore::new(limits.instances),
            server_slots: Semaphore::new(limits.servers).into(),
            idle_slots: Semaphore::new(limits.instances).into(),
            client_slots: Semaphore::new(limits.clients).into(),
            instances: RefCell::default(),
            stop_clients: RefCell::default(),
            log_router,
            gaps: Pcg64::seed_from_u64(setup.seed).into(),
            phase: watch::Sender::new(Phase::Serving),
            outputs: RefCell::default(),
            changed: Notify::new(),
            answering: watch::Sender::new(()),
        }
    }

    /// Works until it is done. `relay` is the spawner's, and ends only if the fork server dies.
    pub async fn serve(
        self: &Rc<Self>,
        socket: std::os::unix::net::UnixListener,
        relay: impl Future<Output = io::Result<()>> + 'static,
        units_failed: oneshot::Receiver<()>,
        agent: Option<Agent>,
    ) -> Result<(), Error> {
        let (socket, mut signals) = (UnixListener::from_std(socket)?, StopSignals::listen()?);
        self.quit_after(relay);
        self.quit_after(units_failed);
        let mut agent = match agent {
            Some(start) => Some(start(Host(Rc::clone(self))).await?),
            None => None,
        };
        spawn_local(Rc::clone(self).accept(socket));
        while !self.is_done() || agent.is_some() {
            if self.is_done() {
                self.enter(Phase::Finishing);
            }
            select! {
                // A second Ctrl-C is from someone who will not wait.
                kind = signals.next() => self.stop(kind == SignalKind::interrupt() && self.is_stopping()),
                Some(_) = async { Some(agent.as_mut()?.await) } => agent = None,
                () = self.changed.notified() => {}
            }
        }
        self.enter(Phase::Finishing);
        let _ = timeout(LAST_ANSWER_TIMEOUT, self.answering.closed()).await;
        self.spawner.is_alive().then_some(()).ok_or(Error::ForkServerDied)
    }

    fn quit_after(self: &Rc<Self>, failure: impl Future + 'static) {
        let daemon = Rc::clone(self);
        spawn_local(async move {
            failure.await;
            daemon.stop(true);
        });
    }

    async fn accept(self: Rc<Self>, socket: UnixListener) {
        while let Ok(slot) = Arc::clone(&self.client_slots).acquire_owned().await {
            let Ok((stream, _)) = socket.accept().await else {
                // The system is out of files until some process closes one.
                sleep(ACCEPT_RETRY).await;
                continue;
            };
            let answer = connection::answer(Rc::clone(&self), stream);
            spawn_local(async move { drop((answer.await, slot)) });
        }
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
        let instances = self.instances.borrow();
        let is_spent = self.settings.exit_when_idle && instances.submitted > 0;
        instances.unfinished() == 0 && (self.is_stopping() || is_spent)
    }

    /// Accepts all of the series or none. Gives their instances' ids, and what tells of their ends.
    /// Built-in applications have read their inputs by the time that it returns.
    pub async fn submit(
        self: &Rc<Self>,
        series: Vec<Series>,
    ) -> Result<(Range<usize>, mpsc::UnboundedReceiver<Ended>), String> {
        let count = series.iter().map(|series| series.instances).fold(0, usize::saturating_add);
        if self.is_stopping() {
            return Err("the daemon is stopping, and takes no more work".into());
        } else if count > MAX_UNFINISHED - self.instances.borrow().unfinished() {
            return Err(format!("at most {MAX_UNFINISHED} instances may be waiting or running"));
        }
        let series: Vec<_> =
            series.into_iter().map(|series| self.check(series)).collect::<Result<_, _>>()?;

        let (first, (ends, ended)) = (self.instances.borrow().submitted, mpsc::unbounded_channel());
        let (hold, received_ns) = (self.service.hold(), self.service.now());
        let (mut with_input, mut outputs) = (Vec::new(), self.outputs.take());
        for (Series { mut program, instances, period, timeout, .. }, claim) in series {
            log::info!("Accepted {instances} of {}", program.name());
            if let Program::BuiltIn(built_in) = &mut program
                && instances > 0
            {
                let own = mem::take(&mut built_in.outputs);
                let is_taken = own.iter().any(|path| outputs.contains(path));
                let id = self.instances.borrow().submitted;
                built_in.subfolder = is_taken.then(|| format!("instance{id}"));
                outputs.extend(own);
            }
            let template = self.template(program, instances, timeout, None);
            with_input.extend(template.program.has_input().then(|| Rc::clone(&template)));
            let (claim, mut arrival_ns) = (Rc::new(Mutex::new(claim)), received_ns);
            for number in 0..instances {
                let gap = self.settings.arrivals.gap(period, &mut self.gaps.borrow_mut());
                arrival_ns += if number == 0 { period } else { gap }.as_nanos() as u64;
                let (admission, ends) = (Admission::Claim(Rc::clone(&claim)), ends.clone());
                let (_, instance) =
                    self.launch(Rc::clone(&template), number, arrival_ns, admission);
                // Its client may not have waited.
                spawn_local(async move { drop(ends.send(instance.await)) });
            }
        }
        // A folder that a user names may be used again, as with `run`.
        outputs.retain(|path| path.starts_with(&self.settings.logs));
        self.outputs.replace(outputs);
        drop(hold);
        for template in with_input {
            template.preload(self).await;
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
    pub fn template(
        &self,
        mut program: Program,
        instances: usize,
        timeout: Option<Duration>,
        folder: Option<PathBuf>,
    ) -> Rc<Template> {
        if let Program::Library { counted_barriers, .. } = &mut program {
            *counted_barriers |= self.settings.counted_barriers;
        }
        Rc::new(Template {
            program,
            instances,
            timeout,
            folder,
            server: OnceCell::new(),
            idle: RefCell::default(),
        })
    }

    /// Enters an instance in the table. Gives its id, and what must be awaited to see it through.
    pub fn launch(
        self: &Rc<Self>,
        template: Rc<Template>,
        number: usize,
        arrival_ns: u64,
        admission: Admission,
    ) -> (usize, impl Future<Output = Ended> + use<>) {
        let (name, daemon) = (template.program.name(), Rc::clone(self));
        let (id, cancelled) = self.instances.borrow_mut().enter(name.clone());
        let (notify, due) = oneshot::channel();
        self.service.at(arrival_ns, move |hold| drop(notify.send(hold)));
        let instance = Instance { id, name: Name::from(&name), number, arrival_ns, due, cancelled };
        let life = async move {
            let ended = instance.run(&daemon, &template, admission).await;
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
        self.instances.borrow_mut().leave(ended);
        self.changed.notify_one();
    }

    pub fn stop(&self, now: bool) {
        self.enter(if now { Phase::Quitting } else { Phase::Finishing });
        let mut instances = self.instances.borrow_mut();
        if now {
            instances.cancel_all("the daemon was stopped");
        } else if instances.unfinished() > 0 {
            log::info!("Stopping once {} instances have ended", instances.unfinished());
        }
        self.changed.notify_one();
    }

    /// Has the daemon wait a little, before it ends, for whoever holds the result.
    pub fn answering(&self) -> watch::Receiver<()> {
        self.answering.subscribe()
    }

    pub fn status(&self) -> Status {
        let (instances, About { timing, setup, units }) =
            (self.instances.borrow(), self.settings.about.clone());
        let running = instances.running();
        Status {
            pid: process::id(),
            setup,
            timing,
            units,
            offer: self.settings.offer.clone(),
            allocated: self.allocator.allocated(),
            logs: self.settings.logs.display().to_string(),
            stopping: self.is_stopping(),
            waiting: instances.unfinished() - running.len(),
            running,
            ended: instances.submitted - instances.unfinished(),
            failed: instances.failed,
            failures: instances.failures.clone().into(),
        }
    }
}
