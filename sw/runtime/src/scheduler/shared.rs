//! The queue that all CPUs serve, in the order in which its tasks are due.

use std::collections::{BTreeMap, VecDeque};

use super::Due;
use crate::task::Pending;

#[derive(Default)]
pub(crate) struct SharedQueue {
    /// The tasks that are due at each time. Only the last one left may be empty.
    lines: BTreeMap<Due, VecDeque<Pending>>,
    len: usize,
}

impl SharedQueue {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn push(&mut self, task: Pending) {
        let spare = if self.is_empty() { self.lines.pop_first() } else { None };
        let line =
            self.lines.entry(task.receipt.due).or_insert_with(|| spare.unwrap_or_default().1);
        line.push_back(task);
        self.len += 1;
    }

    pub fn front(&self) -> Option<&Pending> {
        self.lines.first_key_value()?.1.front()
    }

    pub fn pop_front(&mut self) -> Option<Pending> {
        let mut line = self.lines.first_entry()?;
        let task = line.get_mut().pop_front()?;
        self.len -= 1;
        if line.get().is_empty() && self.len > 0 {
            line.remove();
        }
        Some(task)
    }
}
