//! Sends events to the daemon's logs, and to an instance's own if it has any.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ferrogate_runtime::Event;
use ferrogate_trace::{Record, Recorder};

/// Each thread needs its own clone.
#[derive(Clone)]
pub(crate) struct LogRouter {
    all: Recorder,
    own: Arc<Mutex<BTreeMap<usize, Recorder>>>,
    scheduler: String,
}

impl LogRouter {
    pub fn new(all: Recorder, scheduler: String) -> Self {
        Self { all, own: Arc::default(), scheduler }
    }

    /// The recorders of the instances that have logs of their own, by their ids.
    pub fn own(&self) -> MutexGuard<'_, BTreeMap<usize, Recorder>> {
        self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn log(&self, instance: Option<usize>, event: Event) {
        if let Event::Round(round) = &event {
            log::trace!("The {} scheduler placed {} tasks", self.scheduler, round.ready);
        } else if let Event::Rerun(rerun) = event {
            log::warn!("A CPU reran a task that {} failed: {}", rerun.unit, rerun.cause);
        }
        let Some(record) = Record::of(event) else { return };
        if let Some(id) = instance
            && let Some(own) = self.own().get(&id)
        {
            own.log(record.clone());
        }
        self.all.log(record);
    }
}
