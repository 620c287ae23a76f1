//! Applications on real threads in real time.

use std::sync::mpsc::channel;
use std::time::Duration;

use super::launch::{Launch, Launcher};
use super::pool::Pool;
use crate::error::Error;
use crate::report::Report;

pub(crate) fn run<R: Send>(pool: Pool, apps: Vec<Launch<R>>) -> Result<Report<R>, Error> {
    let mut launcher = Launcher::new(pool.with(|executor| executor.run()), apps);
    let (sender, exits) = channel();
    // A send fails only once nobody is left to listen.
    let (shared, sender) = (&pool, &sender);
    let on_failure = || drop(sender.send(None));
    pool.with_workers(&on_failure, |scope| {
        while launcher.unfinished > 0 {
            let (now, due_ns) = (pool.now(), launcher.due_ns().unwrap_or(u64::MAX));
            match exits.recv_timeout(Duration::from_nanos(due_ns.saturating_sub(now))) {
                Ok(Some((exit, end_ns))) => {
                    pool.with(|executor| launcher.end(exit, end_ns, executor))
                }
                Ok(None) => break,
                Err(_) => {
                    let leave = move |exit, _| drop(sender.send(Some((exit, shared.now()))));
                    launcher.start(scope, pool.now(), shared, leave)?;
                }
            }
        }
        Ok(())
    });
    Ok(launcher.report(pool.close()?))
}
