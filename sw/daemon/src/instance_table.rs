//! Which instances there are, and how the others ended.

use std::collections::{BTreeMap, VecDeque};

use tokio::sync::oneshot;

use crate::protocol::{Ended, Running};

/// The most failures that are remembered.
const MAX_FAILURES: usize = 100;

struct Entry {
    app: String,
    pid: Option<u32>,
    cancel: Option<oneshot::Sender<&'static str>>,
}

#[derive(Default)]
pub(crate) struct InstanceTable {
    unfinished: BTreeMap<usize, Entry>,
    /// Also the next id.
    pub submitted: usize,
    pub failed: usize,
    pub failures: VecDeque<Ended>,
}

impl InstanceTable {
    /// Gives a new instance its id, and what tells it why it is to end early.
    pub fn enter(&mut self, app: String) -> (usize, oneshot::Receiver<&'static str>) {
        let (id, (cancel, cancelled)) = (self.submitted, oneshot::channel());
        self.submitted += 1;
        self.unfinished.insert(id, Entry { app, pid: None, cancel: Some(cancel) });
        (id, cancelled)
    }

    pub fn started(&mut self, id: usize, pid: u32) {
        self.unfinished.entry(id).and_modify(|entry| entry.pid = Some(pid));
    }

    pub fn leave(&mut self, ended: &Ended) {
        self.unfinished.remove(&ended.id);
        if ended.error.is_some() {
            self.failed += 1;
            self.failures.push_back(ended.clone());
            self.failures.drain(..self.failures.len().saturating_sub(MAX_FAILURES));
        }
    }

    /// Ends one instance. False if there is no such one.
    pub fn cancel(&mut self, id: usize, reason: &'static str) -> bool {
        self.unfinished.get_mut(&id).map(|entry| entry.cancel(reason)).is_some()
    }

    pub fn cancel_all(&mut self, reason: &'static str) {
        self.unfinished.values_mut().for_each(|entry| entry.cancel(reason));
    }

    pub fn unfinished(&self) -> usize {
        self.unfinished.len()
    }

    pub fn running(&self) -> Vec<Running> {
        let running = |(&id, entry): (_, &Entry)| {
            Some(Running { id, app: entry.app.clone(), pid: entry.pid? })
        };
        self.unfinished.iter().filter_map(running).collect()
    }
}

impl Entry {
    fn cancel(&mut self, reason: &'static str) {
        // One that is ending already no longer listens.
        let _ = self.cancel.take().map(|cancel| cancel.send(reason));
    }
}
