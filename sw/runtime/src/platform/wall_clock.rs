//! Applications on real threads in real time.

use std::thread::{self, Builder, Scope};

use super::driving::drive;
use super::workers::{Watch, Workers};
use crate::context::Dispatch;
use crate::offload::Device;
use crate::runtime::{Ended, Running};
use crate::scheduler::Scheduler;
use crate::task::Pending;
use crate::{Error, Launch, Statistics};

/// One application's way to the workers.
struct Link<'s, 'a> {
    workers: &'s Workers<'a>,
    app: usize,
    started: u64,
    share: usize,
}

impl Dispatch for Link<'_, '_> {
    fn submit(&self, tasks: &mut dyn Iterator<Item = Pending>, will_wait: bool) {
        self.workers.submit(tasks, will_wait);
    }

    fn cpus(&self) -> usize {
        self.workers.lock().scheduler.cpus()
    }
}

impl Drop for Link<'_, '_> {
    fn drop(&mut self) {
        self.workers.leave(self.app, self.started, self.share);
    }
}

pub(crate) fn run<R: Send>(
    scheduler: Scheduler,
    device: Option<&mut dyn Device>,
    arrivals: Vec<(usize, Launch<R>)>,
) -> Result<(Vec<Ended<R>>, Statistics), Error> {
    let cpus = scheduler.cpus();
    let workers = &Workers::new(scheduler);
    let results = thread::scope(|scope| {
        let _watch = Watch(workers);
        let start_worker = |cpu| {
            let builder = Builder::new().name(format!("cpu{}", cpu + 1));
            builder.spawn_scoped(scope, move || workers.work(cpu)).map(drop)
        };
        let launcher = (0..cpus)
            .try_for_each(start_worker)
            .and_then(|()| Builder::new().spawn_scoped(scope, || launch(scope, workers, arrivals)))
            .map_err(Error::from_spawn)
            .inspect_err(|error| workers.fail(error.clone()))?;
        // A driver stays on the thread that it came from.
        if let Some(Err(error)) = device.map(|device| drive(workers, device)) {
            workers.fail(error);
        }
        launcher.join().map_err(Error::from_panic)
    })?;
    Ok((results, workers.outcome()?))
}

/// Starts each application in its turn, and waits for them all.
fn launch<'scope, R: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    workers: &'scope Workers,
    arrivals: Vec<(usize, Launch<'scope, R>)>,
) -> Vec<Ended<R>> {
    let run = workers.lock().scheduler.run();
    let (mut running, mut results) = (Vec::new(), Vec::new());
    for (app, launch) in arrivals {
        let Some(share) = workers.enter(&launch) else { break };
        match launch.spawn(scope, run, app, Link { workers, app, started: workers.now(), share }) {
            Ok(thread) => running.push(thread),
            Err(error) => workers.fail(error),
        }
        // A thread keeps its stack until it is joined.
        results.extend(running.extract_if(.., |thread| thread.has_ended()).map(Running::join));
    }
    results.extend(running.into_iter().map(Running::join));
    workers.close();
    results
}
