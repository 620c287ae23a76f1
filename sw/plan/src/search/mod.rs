//! Improves on HEFT and PEFT. It counts its work and never reads a clock, so it always gives the
//! same answer.

mod exact;
mod jury;
mod passes;
mod walk;

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;

use self::jury::Jury;
use self::walk::walk;
use crate::Error;
use crate::draft::{Draft, Heading, Offer};
use crate::list::{Outlook, list};
use crate::lower::Lowered;
use crate::problem::Problem;
use crate::schedule::{Proposal, Schedule, is_shorter};

/// The steps, as [`Problem::size`] counts them, that one task of a rehearsal takes as long as.
const REHEARSED_TASK: usize = 1000;
/// Starting a rehearsal takes as long as this many of its tasks.
const REHEARSAL_START: usize = 40;
/// A small graph has few schedules: more tries than this for each task find nothing new.
const TRIES_PER_TASK: usize = 1000;
const REHEARSALS_PER_TASK: usize = 100;

/// The shortest schedule that a search came upon.
pub(crate) struct Found {
    pub schedule: Schedule,
    pub is_optimal: bool,
}

/// Searches for about `budget` steps.
pub(crate) fn search(lowered: &Lowered, budget: usize) -> Result<Found, Error> {
    let (problem, rng) = (&lowered.problem, &mut Pcg64Mcg::seed_from_u64(0));
    let outlook = Outlook::of(problem);
    let classics = [outlook.heft(), outlook.peft()];
    let Ok(program) = &lowered.program else {
        return improve(&outlook, &classics, budget, rng);
    };

    // A draft only estimates when the CPUs get round to driving. The last word is a rehearsal's.
    let drafted = improve(&outlook, &classics, budget / 2, rng)?.schedule;
    let jury = Jury::new(program);
    let mut best = jury.judge(&drafted.in_order())?;
    for finalist in one_sided(&outlook).chain(classics.clone()) {
        best.keep_shorter(jury.judge(&finalist.in_order())?);
    }
    let tries = budget / 2 / rehearsal_steps(problem);
    let tries = tries.min(REHEARSALS_PER_TASK * problem.tasks.len());
    let best = walk(problem, best, tries, 0.0, rng, |proposal| jury.judge(proposal))?;

    let mut schedule = program.rehearse(&program.board, &best.proposal())?;
    for classic in classics {
        schedule.keep_shorter(program.rehearse(&program.board, &classic.in_order())?);
    }
    Ok(Found { schedule, is_optimal: false })
}

/// The steps that a search takes however small its budget, with the lowering before it.
pub(crate) fn least_steps(lowered: &Lowered) -> usize {
    let problem = &lowered.problem;
    let rehearsals = if lowered.program.is_ok() { 12 } else { 0 };
    (30 + 4 * problem.units) * problem.size() + rehearsals * rehearsal_steps(problem)
}

fn rehearsal_steps(problem: &Problem) -> usize {
    (REHEARSAL_START + problem.tasks.len()) * REHEARSED_TASK + 10 * problem.size()
}

/// Looks for a shorter draft: by whole passes, then by small changes, then by trying everything.
fn improve(
    outlook: &Outlook,
    [heft, peft]: &[Schedule; 2],
    budget: usize,
    rng: &mut Pcg64Mcg,
) -> Result<Found, Error> {
    let (problem, bound) = (outlook.problem, outlook.lower_bound());
    let (tasks, mut best) = (problem.tasks.len(), heft.clone());
    best.keep_shorter(peft.clone());

    let tries = (budget / problem.size()).min(TRIES_PER_TASK * tasks);
    // The larger the graph, the less a small change can do.
    let in_passes = tries * tasks / (tasks + 200);
    let best = passes::repeat(outlook, best, in_passes, rng);
    let draft = |proposal: &Proposal| Ok(Draft::follow(problem, Heading::Forward, proposal));
    let mut schedule = walk(problem, best, tries - in_passes, bound, rng, draft)?;
    let is_optimal =
        !is_shorter(bound, schedule.makespan) || exact::exhaust(outlook, &mut schedule, budget);
    Ok(Found { schedule, is_optimal })
}

/// The drafts that keep to the CPUs, and to the accelerators, wherever they can.
fn one_sided(outlook: &Outlook) -> impl Iterator<Item = Schedule> {
    let problem = outlook.problem;
    let sides = [true, false].into_iter().filter(|_| problem.cpus < problem.units);
    sides.map(|wants_cpu| {
        let score = |_, Offer { slot, .. }: &Offer| match problem.is_cpu(slot.unit) == wants_cpu {
            true => slot.finish,
            false => (slot.finish + 1.0) * 1e9,
        };
        list(problem, Heading::Forward, &outlook.ranks, score)
    })
}
