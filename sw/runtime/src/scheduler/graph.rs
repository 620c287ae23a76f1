//! The tasks that wait for the results of others.

use slab::Slab;

use crate::Error;
use crate::store::{RunId, Store};
use crate::task::Pending;

pub(super) struct Graph {
    run: RunId,
    /// Each task, and how many of its inputs are missing.
    blocked: Slab<(Pending, usize)>,
}

impl Graph {
    pub fn new(run: RunId) -> Self {
        Self { run, blocked: Slab::new() }
    }

    /// Refuses a task with an input that only another run could deliver.
    pub fn check(&self, task: &Pending) -> Result<(), Error> {
        let is_within_reach = |input: &Store| {
            input.maker.get() == Some(&self.run) || input.outcome().is_some() && !input.is_away()
        };
        match task.inputs.iter().all(|input| is_within_reach(input)) {
            true => Ok(()),
            false => Err(Error::Invalid("an input belongs to another run; read it there".into())),
        }
    }

    /// Keeps a task until its inputs and `fetches` are settled, or gives it back if they are.
    pub fn admit(&mut self, task: Pending, fetches: &[Pending]) -> Option<Pending> {
        let (key, mut missing) = (self.blocked.vacant_key(), 0);
        let awaited = task.inputs.iter().chain(fetches.iter().map(|fetch| &fetch.output.0));
        for input in awaited.filter(|input| input.outcome().is_none()) {
            missing += 1;
            input.change(self.run, |used| {
                used.followers.push(key);
                used.wanted_at_home |= task.work.routine().is_none();
            });
        }
        if missing == 0 {
            return Some(task);
        }
        self.blocked.insert((task, missing));
        None
    }

    /// Takes out the tasks for which `output` was the last input to be settled.
    pub fn followers_of(&mut self, output: &Store) -> Vec<Pending> {
        let keys = output.change(self.run, |used| std::mem::take(&mut used.followers));
        let release = |key| {
            let (_, missing) = self.blocked.get_mut(key)?;
            *missing -= 1;
            (*missing == 0).then(|| self.blocked.remove(key).0)
        };
        keys.into_iter().filter_map(release).collect()
    }

    /// The task that waits for the output of `task`, unless a CPU stage does too.
    pub fn next(&self, task: &Pending) -> Option<&Pending> {
        let first = task.output.0.look(self.run, |used| {
            used.followers.first().copied().filter(|_| !used.wanted_at_home)
        });
        self.blocked.get(first??).map(|(task, _)| task)
    }

    pub fn clear(&mut self) {
        self.blocked.clear();
    }
}
