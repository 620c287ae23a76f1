//! The queue that all CPUs serve.
//!
//! An application with long stages cannot keep every core busy by itself, so it should not be the
//! last one left. Its tasks *lead*: they overtake the others, which then fill its gaps.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::task::Pending;

/// A task is overtaken only by those placed within this time of it, so that none starves.
const HEAD_START_NS: u64 = 100_000_000;

#[derive(Default)]
pub(crate) struct SharedQueue {
    leading_apps: FxHashSet<usize>,
    leading: VecDeque<Pending>,
    others: VecDeque<Pending>,
}

impl SharedQueue {
    pub fn len(&self) -> usize {
        self.leading.len() + self.others.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Has the tasks of `app` lead from now on.
    pub fn promote(&mut self, app: usize) {
        self.leading_apps.insert(app);
    }

    pub fn would_overtake(&self, task: &Pending) -> bool {
        !self.others.is_empty() && self.leads(task)
    }

    pub fn push_back(&mut self, task: Pending) {
        if self.leads(&task) { &mut self.leading } else { &mut self.others }.push_back(task);
    }

    /// For a task that no round has placed.
    pub fn push_front(&mut self, task: Pending) {
        self.leading.push_front(task);
    }

    pub fn front(&self) -> Option<&Pending> {
        if self.is_leaders_turn() { &self.leading } else { &self.others }.front()
    }

    pub fn pop_front(&mut self) -> Option<Pending> {
        if self.is_leaders_turn() { &mut self.leading } else { &mut self.others }.pop_front()
    }

    fn leads(&self, task: &Pending) -> bool {
        self.leading_apps.contains(&task.receipt.app)
    }

    fn is_leaders_turn(&self) -> bool {
        self.leading.front().is_some_and(|leader| {
            let due_ns = leader.receipt.placed_ns.saturating_sub(HEAD_START_NS);
            self.others.front().is_none_or(|other| due_ns <= other.receipt.placed_ns)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Order, Work};

    #[test]
    fn leaders_overtake_only_within_their_head_start() {
        let mut queue = SharedQueue::default();
        queue.promote(1);
        for (app, placed_ns) in [(0, 0), (1, HEAD_START_NS), (1, HEAD_START_NS + 1)] {
            let mut task = Order::pending(Work::Fetch, Vec::new(), 0);
            (task.receipt.app, task.receipt.placed_ns) = (app, placed_ns);
            queue.push_back(task);
        }
        let apps = std::iter::from_fn(|| queue.pop_front()).map(|task| task.receipt.app);
        assert_eq!(Vec::from_iter(apps), [1, 0, 1]);
    }
}
