//! A modelled job's way through its [`Step`]s.

use super::ports::Traffic;
use crate::demand::{Phase, Step};

/// A phase that is under way.
pub(super) struct Activity {
    pub traffic: Traffic,
    /// Its speed, as a share of what it is alone.
    pub pace: f64,
    /// How long it would still take alone.
    left_ns: f64,
}

/// Loading, working or storing.
#[derive(Default)]
struct Stage {
    /// The steps that it has finished.
    done: usize,
    activity: Option<Activity>,
}

pub(super) struct Progress {
    steps: Vec<Step>,
    stages: [Stage; 3],
}

impl Activity {
    pub fn new(traffic: Traffic, length_ns: f64) -> Self {
        Self { traffic, pace: 1.0, left_ns: length_ns }
    }

    pub fn time_to_end(&self) -> u64 {
        (self.left_ns / self.pace).ceil() as u64
    }
}

impl Stage {
    /// Begins a phase, or passes over one that takes no time.
    fn begin(&mut self, phase: Option<&Phase>, activity: impl Fn(&Phase) -> Activity) {
        self.activity = phase.filter(|phase| phase.cycles > 0).map(activity);
        self.done += usize::from(self.activity.is_none());
    }

    fn is_idle_before(&self, step: usize) -> bool {
        self.activity.is_none() && self.done < step
    }
}

impl Progress {
    pub fn new(steps: Vec<Step>) -> Self {
        Self { steps, stages: Default::default() }
    }

    pub fn is_over(&self) -> bool {
        self.stages.iter().all(|stage| stage.done == self.steps.len())
    }

    pub fn activities(&mut self) -> impl Iterator<Item = &mut Activity> {
        self.stages.iter_mut().filter_map(|stage| stage.activity.as_mut())
    }

    /// Begins every phase that no longer has to wait.
    pub fn resume(&mut self, activity: impl Fn(&Phase) -> Activity) {
        let Self { steps, stages: [load, work, store] } = self;
        loop {
            if load.is_idle_before(steps.len().min(work.done + Step::SLOTS)) {
                load.begin(Some(&steps[load.done].load), &activity);
            } else if store.is_idle_before(work.done) {
                store.begin(steps[store.done].store.as_ref(), &activity);
            } else if work.is_idle_before(load.done)
                && (steps[work.done].store.is_none() || store.done == work.done)
            {
                work.begin(Some(&steps[work.done].work), &activity);
            } else {
                return;
            }
        }
    }

    /// Lets time pass, no further than to the end of a phase. True if one ends.
    pub fn advance(&mut self, ns: u64) -> bool {
        let mut any_ended = false;
        for Stage { done, activity } in &mut self.stages {
            if activity.take_if(|activity| activity.time_to_end() <= ns).is_some() {
                (*done, any_ended) = (*done + 1, true);
            } else if let Some(activity) = activity {
                activity.left_ns -= ns as f64 * activity.pace;
            }
        }
        any_ended
    }
}
