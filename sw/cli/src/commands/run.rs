//! `ferrogate run`.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};
use ferrogate_apps::{Answer, App, Body};
use ferrogate_runtime::{
    Error, Launch, MAX_CPUS, Platform, Policy, Report, Rerun, Runtime, TaskRecord, policy,
};
use serde_json::{Map, Value, json};

use super::DesignOption;
use crate::{Classify, Failure, Outcome, notice, one_of, output};

/// Each instance is a thread, and systems limit those.
const MAX_INSTANCES: usize = 10_000;
const TRACE_FILE: &str = "timing_trace.log";
const RESULTS_FILE: &str = "results.json";

#[derive(Args)]
pub struct Run {
    /// The applications
    #[arg(required = true, value_name = "APP", value_parser = one_of(ferrogate_apps::BUILT_IN, |app| app.name()))]
    apps: Vec<&'static dyn App>,
    /// Where tasks run
    #[arg(long, value_enum, default_value_t = PlatformName::value_variants()[0])]
    platform: PlatformName,
    #[command(flatten)]
    design: DesignOption,
    /// CPU workers
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=MAX_CPUS as i64))]
    cpus: u8,
    /// The policy that picks a unit for each task
    #[arg(long, default_value = policy::BUILT_IN[0].name(), value_parser = one_of(policy::BUILT_IN, |policy| policy.name()))]
    scheduler: &'static dyn Policy,
    /// Instances: one number, or one for each application
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1")]
    instances: Vec<usize>,
    /// Microseconds between instances: one number, or one for each application
    #[arg(long, value_name = "US,...", value_delimiter = ',', default_value = "0")]
    period_us: Vec<u32>,
    /// The folder of input files [default: a scene whose answer is known]
    #[arg(long, value_name = "DIR")]
    input: Option<PathBuf>,
    /// A folder for the results and the trace of tasks
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Seed of the scenes and of the memory's timing
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// The first is the default.
#[derive(Clone, Copy, ValueEnum)]
enum PlatformName {
    /// The design's RTL and modelled Cortex-A9 cores, in virtual time
    #[cfg(feature = "sim")]
    Sim,
    /// This machine's cores alone, by the wall clock
    Cpu,
}

/// The instances of one application.
struct Series {
    name: &'static str,
    body: Body,
    instances: usize,
    period: Duration,
}

impl Run {
    pub fn execute(self) -> Result<Outcome, Failure> {
        #[cfg_attr(not(feature = "sim"), expect(unused_variables, reason = "it is only checked"))]
        let design = self.design.load()?;
        let workload = self.workload().or_bad_input()?;
        if let Some(folder) = &self.out {
            output::make_folder(folder).or_bad_input()?;
            let check = |name| output::check(&folder.join(name));
            [TRACE_FILE, RESULTS_FILE].into_iter().try_for_each(check).or_bad_input()?;
        }

        let mut driver = match self.platform {
            #[cfg(feature = "sim")]
            PlatformName::Sim => {
                Some(crate::simulator::open(&design, Default::default(), self.seed).or_failed()?)
            }
            PlatformName::Cpu => None,
        };
        let names: Vec<_> = instances(&workload).map(|(series, _)| series.name).collect();
        let mut trace = Vec::new();
        let observer = &mut |task: TaskRecord| {
            trace.push((task.span_ns.start, trace_line(names[task.app], &task)));
        };
        let runtime = Runtime {
            cpus: self.cpus.into(),
            policy: self.scheduler,
            observer: if self.out.is_some() { Some(observer) } else { None },
            ..Runtime::new(driver.as_mut().map_or(Platform::Cpu, Platform::Sim))
        };
        let (outcome, reruns) = launch(runtime, &workload, self.seed)?;
        reruns.iter().for_each(|rerun| notice(format!("warning: {}", describe(rerun))));

        if let Some(folder) = &self.out {
            trace.sort();
            let trace: String = trace.into_iter().map(|(_, line)| line).collect();
            for (name, text) in
                [(TRACE_FILE, trace), (RESULTS_FILE, format!("{:#}\n", outcome.json))]
            {
                output::write(&folder.join(name), |file| file.write_all(text.as_bytes()))
                    .or_failed()?;
            }
        }
        Ok(outcome)
    }

    fn workload(&self) -> Result<Vec<Series>> {
        let counts = for_each_app("--instances", &self.instances, self.apps.len())?;
        let periods = for_each_app("--period-us", &self.period_us, self.apps.len())?;
        let total = counts.iter().copied().fold(0, usize::saturating_add);
        ensure!(
            (1..=MAX_INSTANCES).contains(&total),
            "--instances must add up to between 1 and {MAX_INSTANCES}, not {total}"
        );
        if let Some(input) = self.input.as_ref().filter(|input| !input.is_dir()) {
            bail!(
                "{} is not a folder; --input takes the one that holds the files",
                input.display()
            );
        }
        let series = |((app, instances), period): ((&&dyn App, usize), u32)| {
            let body =
                app.load(self.input.as_deref(), &mut |line| notice(format!("warning: {line}")))?;
            Ok(Series {
                name: app.name(),
                body,
                instances,
                period: Duration::from_micros(period.into()),
            })
        };
        self.apps.iter().zip(counts).zip(periods).map(series).collect()
    }
}

/// A few radar instances, placed in turn so that every unit that can help does. Here a job that had
/// to be rerun is a failed check, since the hardware is what is on trial.
#[cfg(feature = "sim")]
pub fn demonstrate(driver: &mut ferrogate_driver::Driver, seed: u64) -> Result<Outcome, Failure> {
    let app = ferrogate_apps::Radar;
    let body = app.load(None, &mut notice).or_failed()?;
    let series = Series { name: app.name(), body, instances: 4, period: Duration::ZERO };
    let runtime = Runtime { policy: &policy::RoundRobin, ..Runtime::new(Platform::Sim(driver)) };
    let (outcome, reruns) = launch(runtime, &[series], seed)?;
    Ok(Outcome { failed_check: outcome.failed_check.or(reruns.first().map(describe)), ..outcome })
}

fn for_each_app<T: Copy>(flag: &str, values: &[T], apps: usize) -> Result<Vec<T>> {
    match values {
        [value] => Ok(vec![*value; apps]),
        _ if values.len() == apps => Ok(values.to_vec()),
        _ => {
            bail!("{flag} has {} numbers; give one, or one per application ({apps})", values.len())
        }
    }
}

fn instances(workload: &[Series]) -> impl Iterator<Item = (&Series, u32)> {
    workload
        .iter()
        .flat_map(|series| (0..series.instances as u32).map(move |count| (series, count)))
}

fn launch(
    runtime: Runtime,
    workload: &[Series],
    seed: u64,
) -> Result<(Outcome, Vec<Rerun>), Failure> {
    let (platform, basis) = match runtime.platform {
        Platform::Cpu => ("cpu", "measured on this machine"),
        Platform::Sim(_) => ("sim", "simulated accelerators, modelled Cortex-A9"),
    };
    let scheduler = runtime.policy.name();
    let launches = (0..).zip(instances(workload)).map(|(number, (series, count))| {
        let seed = seed.wrapping_mul(MAX_INSTANCES as u64).wrapping_add(number);
        Launch::new(series.name, move |context| (series.body)(context, seed))
            .arriving_at(series.period * count)
    });
    let Report { results, statistics } = runtime.run(launches.collect()).or_failed()?;

    let (mut text, mut objects, mut failed_check) = (String::new(), Vec::new(), None);
    for ((series, count), result) in instances(workload).zip(results) {
        let (mut object, summary, failed) = present(result.flatten());
        let line = format!("{} {count}: {summary}", series.name);
        let _ = writeln!(text, "{line}");
        failed_check = failed_check.or(failed.then_some(line));
        object.extend([("app".into(), json!(series.name)), ("instance".into(), json!(count))]);
        objects.push(object);
    }
    let counts = &statistics.tasks_per_unit;
    let shares: Vec<_> = counts.iter().map(|(unit, count)| format!("{unit} {count}")).collect();
    let _ = writeln!(text, "Tasks under `{scheduler}`: {}", shares.join(", "));
    let _ = writeln!(text, "Makespan: {:.1} µs ({basis})", statistics.makespan_ns() as f64 / 1e3);

    let json = json!({
        "platform": platform,
        "scheduler": scheduler,
        "timing": basis,
        "makespan_ns": statistics.makespan_ns(),
        "tasks_per_unit": counts.iter().map(|(unit, count)| (unit.clone(), json!(count))).collect::<Map<_, _>>(),
        "reruns": statistics.reruns.iter().map(describe).collect::<Vec<_>>(),
        "results": objects,
        "passed": failed_check.is_none(),
    });
    Ok((Outcome { text, json, failed_check }, statistics.reruns))
}

/// An instance's result for scripts and for people, and whether it failed.
fn present(result: Result<Answer, Error>) -> (Map<String, Value>, String, bool) {
    match result {
        Ok(Answer { mut values, summary, passed }) => {
            values.extend(passed.map(|passed| ("passed".to_owned(), json!(passed))));
            (values, summary, passed == Some(false))
        }
        Err(error) => {
            let message = error.to_string();
            (Map::from_iter([("error".to_owned(), json!(message))]), message, true)
        }
    }
}

fn describe(Rerun { task, cause, .. }: &Rerun) -> String {
    format!("a CPU reran a task `{task}`: {cause}")
}

/// A line of CEDR's `timing_trace.log`, whose readers go by position.
fn trace_line(
    app_name: &str,
    TaskRecord { app, task, name, unit, span_ns }: &TaskRecord,
) -> String {
    let (start, stop) = (span_ns.start, span_ns.end);
    format!(
        "app_id: {app}, app_name: {app_name}, task_id: {task}, task_name: {name}, \
         resource_name: {unit}, ref_start_time: {start}, ref_stop_time: {stop}, \
         actual_exe_time: {}\n",
        stop - start
    )
}
