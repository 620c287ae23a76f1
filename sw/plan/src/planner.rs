//! From a graph to a plan.

use crate::choose::{choose, pays};
use crate::list::Lookahead;
use crate::lower::{Choices, Lowered, lower, outline};
use crate::problem::least;
use crate::schedule::Schedule;
use crate::search::{Found, search};
use crate::{Error, Graph, Machine, Plan};

/// The steps of a search at an effort of 1.
const STEPS: f64 = 40e6;

/// A way to plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// The shortest plan that a search from the other two finds. Only it tiles and takes variants.
    Best,
    /// Heterogeneous earliest finish time.
    Heft,
    /// Predict earliest finish time.
    Peft,
}

impl Algorithm {
    /// Every algorithm, the default first.
    pub const ALL: &[Self] = &[Self::Best, Self::Heft, Self::Peft];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        ["best", "heft", "peft"][self as usize]
    }
}

/// How to plan. The same settings, graph and machine always give the same plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Planner {
    /// The way.
    pub algorithm: Algorithm,
    /// How much [`Algorithm::Best`] searches. The default, 1, takes some tenths of a second at most.
    pub effort: f64,
}

impl Default for Planner {
    fn default() -> Self {
        Self { algorithm: Algorithm::Best, effort: 1.0 }
    }
}

impl Planner {
    /// Checks `graph`, and lays it out on `machine`.
    pub fn plan(&self, graph: &Graph, machine: &Machine) -> Result<Plan, Error> {
        let outline = outline(graph, machine)?;
        let mut lowered = lower(&outline, machine, &Choices::new())?;
        let one_core = Some(least(lowered.serial.iter().copied())).filter(|time| time.is_finite());
        let budget = (self.effort * STEPS) as usize;
        let mut found = match self.algorithm {
            Algorithm::Heft => as_drafted(&lowered, Lookahead::of(&lowered.problem).heft())?,
            Algorithm::Peft => as_drafted(&lowered, Lookahead::of(&lowered.problem).peft())?,
            Algorithm::Best => search(&lowered, budget)?,
        };
        found.is_optimal &= lowered.forks.is_empty();

        if self.algorithm == Algorithm::Best
            && let Some((other, Found { mut schedule, .. })) =
                choose(&outline, machine, &lowered, budget / 2)?
        {
            schedule.keep_shorter(search(&other, budget / 2)?.schedule);
            if pays(schedule.makespan, found.schedule.makespan) {
                (lowered, found.schedule) = (other, schedule);
            }
        }
        Plan::new(machine, lowered, found, one_core)
    }
}

/// A draft's decisions, with the runtime's timing if it can be run.
fn as_drafted(lowered: &Lowered, draft: Schedule) -> Result<Found, Error> {
    let schedule = match &lowered.program {
        Ok(program) => program.dry_run(&program.board, &draft.in_order())?,
        Err(_) => draft,
    };
    Ok(Found { schedule, is_optimal: false })
}
