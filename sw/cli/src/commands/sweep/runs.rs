//! Runs each point of a sweep.

use std::collections::HashMap;

use anyhow::{Context as _, Result, ensure};
use ferrogate_apps::Instance;
use ferrogate_runtime::{Context, Event, Platform, Policy, Runtime, Script};
use ferrogate_trace::{PerApp, Totals};
use rayon::prelude::*;

use super::file::{Plan, PlatformName, Pool};
use crate::progress;

/// The settings of one run.
pub struct Point<'a> {
    pub pool: &'a Pool,
    pub policy: &'static dyn Policy,
    pub period_us: u32,
    /// Counting from 1.
    pub trial: usize,
    /// The same at each point of a trial, so that all face the same arrivals.
    pub seed: u64,
}

/// A point and its figures.
pub struct Run<'a> {
    pub point: Point<'a>,
    pub timing: &'static str,
    pub makespan_ns: u64,
    pub per_app: PerApp,
}

/// The task graph of each application that need not do its arithmetic again.
type Scripts = HashMap<&'static str, Script>;

/// Every run: by pool, then scheduler, then period, then trial.
pub fn all(plan: &Plan) -> Result<Vec<Run<'_>>> {
    let mut points = Vec::new();
    for pool in &plan.pools {
        for &policy in &plan.schedulers {
            for &period_us in &plan.periods_us {
                let trials = (1..=plan.trials).zip(plan.seed..);
                points.extend(trials.map(|(trial, seed)| Point {
                    pool,
                    policy,
                    period_us,
                    trial,
                    seed,
                }));
            }
        }
    }
    progress::during(points.len(), "runs", |step| {
        let scripts = record_scripts(plan)?;
        let run = |point| run(plan, point, &scripts).inspect(|_| step());
        match plan.platform {
            // Runs by the wall clock would disturb each other.
            PlatformName::Cpu => points.into_iter().map(run).collect(),
            _ => points.into_par_iter().map(run).collect(),
        }
    })
}

/// On the model, time depends only on an application's tasks, so its answer is worked out once.
fn record_scripts(plan: &Plan) -> Result<Scripts> {
    if plan.platform != PlatformName::Model {
        return Ok(Scripts::new());
    }
    let workload = plan.workload(0, plan.seed)?;
    let record = |instance: &Instance| {
        let (script, checked) = Script::record(|context| check(instance, context))?;
        checked.map(|()| (instance.name, script))
    };
    workload.instances().par_iter().filter(|instance| instance.number == 0).map(record).collect()
}

fn check(instance: &Instance, context: &Context) -> Result<()> {
    let answer = instance.run(context)?;
    ensure!(answer.passed != Some(false), "{} failed: {}", instance.name, answer.summary);
    Ok(())
}

fn run<'a>(plan: &Plan, point: Point<'a>, scripts: &Scripts) -> Result<Run<'a>> {
    let Point { pool, policy, period_us, seed, .. } = point;
    let design = pool.design(&plan.design);
    #[cfg(feature = "sim")]
    let mut driver;
    let platform = match plan.platform {
        PlatformName::Model => Platform::Model(&design),
        // With no accelerator there is no circuit, and the cores are the model's.
        #[cfg(feature = "sim")]
        PlatformName::Sim if design.units.is_empty() => Platform::Model(&design),
        #[cfg(feature = "sim")]
        PlatformName::Sim => {
            driver = crate::simulator::open(&design, Default::default(), seed)?;
            Platform::Sim(&mut driver)
        }
        PlatformName::Cpu => Platform::Cpu,
    };
    let timing = platform.basis();

    let workload = plan.workload(period_us, seed)?;
    let script = |name| scripts.get(name).filter(|script| script.suits_any_cpus());
    let launches = workload.launches_with(|instance, context| match script(instance.name) {
        Some(script) => Ok(script.replay(context)?),
        None => check(instance, context),
    });
    let mut totals = Totals::default();
    let observer =
        &mut |event: Event| ferrogate_daemon::to_record(event).iter().for_each(|r| totals.add(r));
    let runtime = Runtime {
        cpus: pool.cpus(),
        policy,
        seed,
        observer: Some(observer),
        ..Runtime::new(platform)
    };
    let report = runtime.run(launches)?;
    report.results.into_iter().try_for_each(|result| result?).with_context(|| {
        format!("on {} under `{}`, every {period_us} µs, seed {seed}", pool.title(), policy.name())
    })?;
    Ok(Run {
        point,
        timing,
        makespan_ns: report.statistics.makespan_ns(),
        per_app: totals.per_app(),
    })
}
