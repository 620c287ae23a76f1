//! A daemon's part in a fleet.

mod attempt;
mod cache;
mod loader;
mod submission;
mod ticket;
mod work_dir;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{RequestErrorKind, Subscriber};
use ferrogate_daemon::allocation::{CORE, Capacity, Name};
use ferrogate_daemon::protocol::Status;
use ferrogate_daemon::{Agent, Host};
use futures_util::StreamExt;
use tokio::select;
use tokio::sync::{Mutex, Semaphore, watch};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, timeout};

use self::cache::Cache;
use self::submission::Submission;
use crate::Server;
use crate::error::{Error, Result, refuse};
use crate::streams::{BOARDS_TOPIC, Notifications, RETENTION, Streams, decode, status_subject};

/// How many of the fleet's instances a board has at once, for each of its CPUs. This bounds those
/// that use little CPU time because they wait for accelerators.
const SLOTS_PER_CPU: u64 = 2;
/// How often a board looks for submissions whose notification it has missed.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How long a daemon that is stopping waits for a server that is away.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// The agent by which a daemon takes work from a server. It keeps files in `scratch`, which it
/// empties first and removes last.
pub fn join(server: Server, scratch: PathBuf) -> Agent {
    Box::new(move |host| {
        Box::pin(async move {
            let (member, requests, notifications) =
                Member::join(host, &server, scratch).await.map_err(|cause| match cause {
                    Error::Refused(_) | Error::File(..) => {
                        ferrogate_daemon::Error::Refused(cause.to_string())
                    }
                    _ => ferrogate_daemon::Error::Agent(cause.to_string()),
                })?;
            log::info!("Joined the fleet at {} as {}", server.place(), member.name());
            Ok(spawn_local(Rc::new(member).serve(requests, notifications)))
        })
    })
}

struct Member {
    host: Host,
    streams: Streams,
    scratch: PathBuf,
    cache: Mutex<Cache>,
    slots: Arc<Semaphore>,
    /// Has a receiver for each ticket that the board holds.
    holding: watch::Sender<()>,
}

impl Member {
    async fn join(
        host: Host,
        server: &Server,
        scratch: PathBuf,
    ) -> Result<(Self, Subscriber, Notifications)> {
        server.check_for_daemon()?;
        let client = server.connect().await?;
        server.check_is_guarded(client.server_info().auth_required)?;
        let (name, subject) = (&host.offer().name, status_subject(&host.offer().name));
        match client.request(subject.clone(), "".into()).await {
            Err(cause) if cause.kind() == RequestErrorKind::NoResponders => {}
            // The server has yet to notice that a board of this name lost its power.
            Err(cause) if cause.kind() == RequestErrorKind::TimedOut => {}
            Err(cause) => return Err(Error::server(cause)),
            Ok(_) => {
                refuse!("the fleet already has a board `{name}`; give another --name");
            }
        }
        let requests = client.subscribe(subject).await.map_err(Error::server)?;
        let streams = Streams::open(client).await?;
        let notifications = streams.subscribe(BOARDS_TOPIC).await?;

        // It is there only if the last daemon on this socket was killed.
        let _ = fs::remove_dir_all(&scratch);
        fs::DirBuilder::new().mode(0o700).create(&scratch).map_err(Error::at(&scratch))?;
        let cpus = host.offer().capacities[&Capacity::Cpu] / CORE;
        let member = Self {
            cache: Cache::new(scratch.join("cache"))?.into(),
            slots: Semaphore::new((cpus * SLOTS_PER_CPU) as usize).into(),
            holding: watch::Sender::new(()),
            host,
            streams,
            scratch,
        };
        member.advertise().await?;
        Ok((member, requests, notifications))
    }

    fn name(&self) -> &Name {
        &self.host.offer().name
    }

    async fn advertise(&self) -> Result<()> {
        self.streams.boards.add(self.name(), self.host.offer()).await
    }

    async fn serve(self: Rc<Self>, requests: Subscriber, notifications: Notifications) {
        let finished = async {
            self.host.stopping().await;
            select! {
                () = self.holding.closed() => {}
                () = self.gives_up() => log::warn!("Leaving unfinished work to other boards"),
            }
        };
        select! {
            () = finished => {}
            () = self.answer(requests) => {}
            never = self.follow(notifications) => never,
        }
        // If the server is away, the board is listed as offline instead.
        let _ = timeout(POLL_INTERVAL, self.streams.boards.remove(self.name())).await;
        if let Err(cause) = fs::remove_dir_all(&self.scratch) {
            log::warn!("Cannot remove {}: {cause}", self.scratch.display());
        }
    }

    /// Returns once results have waited in vain for the server, or soon after `stop --now`.
    async fn gives_up(&self) {
        let idle = async {
            let mut since = Instant::now();
            while since.elapsed() < RECONNECT_TIMEOUT {
                sleep(POLL_INTERVAL).await;
                if !self.host.status().running.is_empty() || self.is_connected() {
                    since = Instant::now();
                }
            }
        };
        let forced = async {
            self.host.quitting().await;
            sleep(POLL_INTERVAL).await;
        };
        select! { () = idle => {}, () = forced => {} }
    }

    fn is_connected(&self) -> bool {
        self.streams.client.connection_state() == State::Connected
    }

    async fn answer(&self, mut requests: Subscriber) {
        while let Some(request) = requests.next().await {
            let Some(reply_to) = request.reply else { continue };
            // Failures could make it too long for a message, and their submitters have them.
            let status = Status { failures: Vec::new(), ..self.host.status() };
            let status = serde_json::json!(status).to_string();
            // Whoever asked then takes the board to be offline.
            let _ = self.streams.client.publish(reply_to, status.into()).await;
        }
    }

    /// Keeps up with the open submissions, for ever.
    async fn follow(self: &Rc<Self>, mut notifications: Notifications) -> ! {
        let (mut open, mut advertised) = (BTreeMap::new(), Some(Instant::now()));
        loop {
            if advertised.is_none_or(|time| time.elapsed() > RETENTION / 2) {
                let renewed =
                    async { self.streams.create_missing().await.and(self.advertise().await) };
                advertised = renewed.await.ok().map(|()| Instant::now());
            }
            if let Err(cause) = self.refresh(&mut open).await {
                log::debug!("Cannot list the submissions: {cause}");
                // The server may come back empty.
                advertised = None;
            }
            notifications.arrive(POLL_INTERVAL).await;
        }
    }

    /// Starts on the submissions that are new, oldest first. Dropping the sender of one that has
    /// closed cancels its instances.
    async fn refresh(self: &Rc<Self>, open: &mut BTreeMap<Name, watch::Sender<()>>) -> Result<()> {
        let keys = self.streams.manifests.keys("*").await?;
        let ids: BTreeSet<Name> = keys.iter().filter_map(|key| key.parse().ok()).collect();
        open.retain(|id, _| ids.contains(id));
        let mut new = Vec::new();
        for id in ids.into_iter().filter(|id| !open.contains_key(id)) {
            new.extend(self.streams.manifests.get_message(&id).await?.map(|found| (id, found)));
        }
        new.sort_by_key(|(_, message)| message.sequence);
        for (id, message) in new {
            let is_open = open.entry(id.clone()).or_default().subscribe();
            let manifest = decode(&message).map_err(|cause| cause.to_string());
            match manifest.and_then(|manifest| Submission::admit(self, &id, manifest, is_open)) {
                Ok(submission) => drop(spawn_local(Rc::new(submission).serve())),
                Err(cause) => log::debug!("Passing over submission {id}: {cause}"),
            }
        }
        Ok(())
    }
}
