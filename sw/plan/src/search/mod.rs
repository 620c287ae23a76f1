//! Improves on HEFT and PEFT. It counts its work and never reads a clock, so it always gives the
//! same answer.

mod evaluator;
mod exact;
mod passes;
mod walk;

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use self::evaluator::Evaluator;
use self::walk::walk;
use crate::Error;
use crate::draft::{Draft, Heading, Offer};
use crate::list::{Lookahead, list};
use crate::lower::Lowered;
use crate::problem::Problem;
use crate::schedule::{Proposal, Schedule, is_shorter};

/// The steps, as [`Problem::size`] counts them, that one task of a dry run takes as long as.
const DRY_RUN_TASK: usize = 1000;
/// Starting a dry run takes as long as this many of its tasks.
const DRY_RUN_START: usize = 40;
/// A small graph has few schedules: more tries than this for each task find nothing new.
const TRIES_PER_TASK: usize = 1000;
const DRY_RUNS_PER_TASK: usize = 100;

/// The shortest schedule that a search came upon.
pub(crate) struct Found {
    pub schedule: Schedule,
    pub is_optimal: bool,
}

/// Searches for about `budget` steps.
pub(crate) fn search(lowered: &Lowered, budget: usize) -> Result<Found, Error> {
    let (problem, rng) = (&lowered.problem, &mut Pcg64Mcg::seed_from_u64(0));
    let lookahead = Lookahead::of(problem);
    let classics = [lookahead.heft(), lookahead.peft()];
    let Ok(program) = &lowered.program else {
        return improve(&lookahead, &classics, budget, rng);
    };

    // A draft only estimates when the CPUs get round to driving. The last word is a dry run's.
    let drafted = improve(&lookahead, &classics, budget / 2, rng)?.schedule;
    let evaluator = Evaluator::new(program);
    let mut best = evaluator.evaluate(&drafted.in_order())?;
    for finalist in one_sided(&lookahead).chain(classics.clone()) {
        best.keep_shorter(evaluator.evaluate(&finalist.in_order())?);
    }
    let tries = budget / 2 / dry_run_steps(problem);
    let tries = tries.min(DRY_RUNS_PER_TASK * problem.tasks.len());
    let best = walk(problem, best, tries, 0.0, rng, |proposal| evaluator.evaluate(proposal))?;

    let mut schedule = program.dry_run(&program.board, &best.proposal())?;
    for classic in classics {
        schedule.keep_shorter(program.dry_run(&program.board, &classic.in_order())?);
    }
    Ok(Found { schedule, is_optimal: false })
}

/// The steps that a search takes however small its budget, with the lowering before it.
pub(crate) fn least_steps(lowered: &Lowered) -> usize {
    let problem = &lowered.problem;
    let dry_runs = if lowered.program.is_ok() { 12 } else { 0 };
    (30 + 4 * problem.units) * problem.size() + dry_runs * dry_run_steps(problem)
}

fn dry_run_steps(problem: &Problem) -> usize {
    (DRY_RUN_START + problem.tasks.len()) * DRY_RUN_TASK + 10 * problem.size()
}

/// Looks for a shorter draft: by whole passes, then by small changes, then by trying everything.
fn improve(
    lookahead: &Lookahead,
    [heft, peft]: &[Schedule; 2],
    budget: usize,
    rng: &mut Pcg64Mcg,
) -> Result<Found, Error> {
    let (problem, bound) = (lookahead.problem, lookahead.lower_bound());
    let (tasks, mut best) = (problem.tasks.len(), heft.clone());
    best.keep_shorter(peft.clone());

    let tries = (budget / problem.size()).min(TRIES_PER_TASK * tasks);
    // The larger the graph, the less a small change can do.
    let in_passes = tries * tasks / (tasks + 200);
    let best = passes::repeat(lookahead, best, in_passes, rng);
    let draft = |proposal: &Proposal| Ok(Draft::follow(problem, Heading::Forward, proposal));
    let mut schedule = walk(problem, best, tries - in_passes, bound, rng, draft)?;
    let is_optimal =
        !is_shorter(bound, schedule.makespan) || exact::exhaust(lookahead, &mut schedule, budget);
    Ok(Found { schedule, is_optimal })
}

/// The drafts that keep to the CPUs, and to the accelerators, wherever they can.
fn one_sided(lookahead: &Lookahead) -> impl Iterator<Item = Schedule> {
    let problem = lookahead.problem;
    let sides = [true, false].into_iter().filter(|_| problem.cpus < problem.units);
    sides.map(|wants_cpu| {
        let score = |_, Offer { slot, .. }: &Offer| match problem.is_cpu(slot.unit) == wants_cpu {
            true => slot.finish,
            false => (slot.finish + 1.0) * 1e9,
        };
        list(problem, Heading::Forward, &lookahead.ranks, score)
    })
}
