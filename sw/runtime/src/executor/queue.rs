//! A queue of placed tasks, in the order of their ranks.

use std::collections::{BTreeMap, VecDeque};

use crate::task::RawTask;

#[derive(Default)]
pub(super) struct Queue {
    /// The tasks of each rank. An empty queue keeps its last bucket, to use its memory again.
    buckets: BTreeMap<u64, VecDeque<Box<RawTask>>>,
    len: usize,
}

impl Queue {
    pub fn push(&mut self, task: Box<RawTask>) {
        let rank = task.schedule.rank;
        match self.buckets.get_mut(&rank) {
            Some(bucket) => bucket.push_back(task),
            None => {
                let spare = if self.len == 0 { self.buckets.pop_first() } else { None };
                self.buckets.entry(rank).or_insert(spare.unwrap_or_default().1).push_back(task);
            }
        }
        self.len += 1;
    }

    pub fn front(&self) -> Option<&RawTask> {
        (self.len > 0).then(|| self.buckets.first_key_value())??.1.front().map(Box::as_ref)
    }

    pub fn pop(&mut self) -> Option<Box<RawTask>> {
        let mut bucket = self.buckets.first_entry()?;
        let task = bucket.get_mut().pop_front()?;
        self.len -= 1;
        if bucket.get().is_empty() && self.len > 0 {
            bucket.remove();
        }
        Some(task)
    }
}
