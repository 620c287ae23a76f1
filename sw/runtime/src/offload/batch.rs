//! Finds the tasks that can share a job.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Resident;
use crate::store::{RunId, Store};
use crate::task::Pending;

/// Where the tasks of a batch have one of their inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// It is the same array for all.
    Shared,
    /// In DMA memory, each this many words after the one before.
    Spaced(usize),
    /// At home, from where they are copied in side by side.
    Gathered,
}

/// Like tasks whose inputs a job can step through.
pub(crate) struct Batch {
    pub tasks: Vec<Pending>,
    pub(super) layouts: Vec<Layout>,
}

impl Batch {
    /// Takes the first task of `queue`, and as many of the next as may and can join it.
    pub fn take(queue: &mut VecDeque<Pending>, run: RunId) -> Option<Self> {
        let first = queue.pop_front()?;
        let mut batch =
            Self { layouts: vec![Layout::Shared; first.inputs.len()], tasks: vec![first] };
        while let Some(task) = queue.pop_front_if(|task| batch.admits(task, run)) {
            batch.tasks.push(task);
        }
        Some(batch)
    }

    /// The second task settles the layouts.
    fn admits(&mut self, task: &Pending, run: RunId) -> bool {
        let (count, last) = (self.tasks.len(), &self.tasks[self.tasks.len() - 1]);
        let routines = last.work.routine().zip(task.work.routine());
        if count >= self.tasks[0].receipt.batch.min(task.receipt.batch)
            || !routines.is_some_and(|(ours, its)| ours.equals(its))
            || !last
                .inputs
                .iter()
                .map(|input| input.words)
                .eq(task.inputs.iter().map(|input| input.words))
        {
            return false;
        }
        let pairs = last.inputs.iter().zip(&task.inputs);
        if count > 1 {
            return pairs.zip(&self.layouts).all(|((last, next), &layout)| match layout {
                Layout::Gathered => next.is_at_home(),
                _ => layout_of(last, next, run) == Some(layout),
            });
        }
        let layouts: Option<_> = pairs.map(|(last, next)| layout_of(last, next, run)).collect();
        layouts.map(|layouts| self.layouts = layouts).is_some()
    }
}

fn layout_of(last: &Arc<Store>, next: &Arc<Store>, run: RunId) -> Option<Layout> {
    if Arc::ptr_eq(last, next) {
        return Some(Layout::Shared);
    }
    let spacing = |(last, next): (Resident, Resident)| {
        next.offset.checked_sub(last.offset).filter(|_| Arc::ptr_eq(&last.block, &next.block))
    };
    let spaced = last.resident(run).zip(next.resident(run)).and_then(spacing).map(Layout::Spaced);
    spaced.or((last.is_at_home() && next.is_at_home()).then_some(Layout::Gathered))
}
