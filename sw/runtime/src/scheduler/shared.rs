//! The queue that all CPUs serve.
//!
//! A long path of tasks cannot keep every core busy, so it should not be the last thing left. The
//! longer the path that a task begins, the further it overtakes others, which then fill its gaps.

use std::collections::{BTreeMap, VecDeque};

use crate::task::Pending;

/// Tasks that are due within one tick share a line, so that a long queue has few lines.
const TICK_NS: i64 = 100_000;

#[derive(Default)]
pub(crate) struct SharedQueue {
    /// The tasks that are due at each time. Only the last one left may be empty.
    lines: BTreeMap<i64, VecDeque<Pending>>,
    len: usize,
}

impl SharedQueue {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Queues a task as if it had been submitted that much earlier.
    pub fn push(&mut self, task: Pending, head_start_ns: u64) {
        let due =
            (task.receipt.submitted_ns as i64).saturating_sub_unsigned(head_start_ns) / TICK_NS;
        let spare = if self.is_empty() { self.lines.pop_first() } else { None };
        let line = self.lines.entry(due).or_insert_with(|| spare.unwrap_or_default().1);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Order, Work};

    #[test]
    fn tasks_overtake_only_within_their_head_start() {
        let mut queue = SharedQueue::default();
        for _ in 0..2 {
            let times = [(0, 0), (99, 100), (100, 100), (101, 100)];
            for (app, (submitted, head_start)) in times.into_iter().enumerate() {
                let mut task = Order::pending(Work::Fetch, Vec::new(), 0);
                (task.receipt.app, task.receipt.submitted_ns) = (app, submitted * TICK_NS as u64);
                queue.push(task, head_start * TICK_NS as u64);
            }
            let apps = std::iter::from_fn(|| queue.pop_front()).map(|task| task.receipt.app);
            assert_eq!(Vec::from_iter(apps), [1, 0, 2, 3]);
        }
    }
}
