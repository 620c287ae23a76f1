//! Keeps each application's pinned tasks in the order of their submission, unit by unit.

use std::collections::BTreeMap;

use super::queue::Queue;
use crate::task::RawTask;

/// An application, a unit and a task's number.
pub(super) type Turn = (usize, usize, u64);

/// The tasks that are not yet queued. Those that are still blocked are `None`.
#[derive(Default)]
pub(super) struct Pinned(BTreeMap<Turn, Option<Box<RawTask>>>);

impl Pinned {
    /// The turn of `task`, if it is pinned.
    pub fn turn(task: &RawTask) -> Option<Turn> {
        task.pin.map(|unit| (task.app().number, unit, task.number))
    }

    /// Holds the turn of a task that has just been submitted.
    pub fn reserve(&mut self, turn: Turn) {
        self.0.insert(turn, None);
    }

    /// Fills that turn, or with no task gives it up. Then queues the tasks whose turn has come.
    pub fn resolve(&mut self, turn: Turn, task: Option<Box<RawTask>>, queues: &mut [Queue]) {
        match task {
            Some(task) => self.0.insert(turn, Some(task)),
            None => self.0.remove(&turn),
        };
        let (app, unit, _) = turn;
        while let Some((&first, Some(_))) = self.0.range((app, unit, 0)..(app, unit + 1, 0)).next()
        {
            self.0.remove(&first).flatten().into_iter().for_each(|task| queues[unit].push(task));
        }
    }
}
