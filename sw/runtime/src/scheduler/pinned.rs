//! Keeps each application's pinned tasks in the order of their submission, unit by unit.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::task::{Pending, Receipt};

/// The tasks of one application for one unit, by number. Those that are still blocked are `None`.
type Line = BTreeMap<u64, Option<Pending>>;

#[derive(Default)]
pub(super) struct Pinned {
    lines: FxHashMap<(usize, usize), Line>,
}

impl Pinned {
    /// Holds a place for a task that has just been submitted.
    pub fn reserve(&mut self, unit: usize, receipt: Receipt) {
        self.lines.entry((receipt.app, unit)).or_default().insert(receipt.number, None);
    }

    /// Fills that place, or with no task gives it up. Returns the tasks whose turn has come.
    pub fn resolve(
        &mut self,
        unit: usize,
        receipt: Receipt,
        task: Option<Pending>,
    ) -> Vec<Pending> {
        let Entry::Occupied(mut entry) = self.lines.entry((receipt.app, unit)) else {
            return Vec::new();
        };
        let (line, mut due) = (entry.get_mut(), Vec::new());
        match task {
            Some(task) => line.insert(receipt.number, Some(task)),
            None => line.remove(&receipt.number),
        };
        while let Some(first) = line.first_entry().filter(|first| first.get().is_some()) {
            due.extend(first.remove());
        }
        if line.is_empty() {
            entry.remove();
        }
        due
    }
}
