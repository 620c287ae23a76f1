//! `ferrogate run`.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use ferrogate_apps::{
    Answer, App, Arrivals, Given, Instance, OutputFile, Program, Series, Workload,
};
use ferrogate_runtime::{Error, Policy, Report, Rerun, Runtime};
use serde_json::{Map, Value, json};

use super::app_options::AppOptions;
use super::board_options::BoardOptions;
use crate::{Classify, Failure, Outcome, logs, notice, one_of, output, progress, registry};

const RESULTS_FILE: &str = "results.json";

#[derive(Args)]
pub struct Run {
    /// The applications
    #[arg(required = true, value_name = "APP", value_parser = one_of(registry::apps(), |app| app.name()))]
    apps: Vec<&'static dyn App>,
    #[command(flatten)]
    board: BoardOptions,
    /// The policy that picks a unit for each task
    #[arg(long, default_value = registry::policies()[0].name(), value_parser = one_of(registry::policies(), |policy| policy.name()))]
    scheduler: &'static dyn Policy,
    /// Instances: one number, or one for each application
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1")]
    instances: Vec<usize>,
    /// Microseconds between instances: one number, or one for each application
    #[arg(long, value_name = "US,...", value_delimiter = ',', default_value = "0")]
    period_us: Vec<u32>,
    /// How an application's instances are spaced
    #[arg(long, default_value = Arrivals::ALL[0].name(), value_parser = one_of(Arrivals::ALL, Arrivals::name))]
    arrivals: Arrivals,
    /// A folder of input files, or an application's only file: once, or once for each application.
    /// `filter` alone takes any number [default: a scene whose answer is known]
    #[arg(long, value_name = "PATH")]
    input: Vec<PathBuf>,
    /// A folder for the results and the logs [default: the next log_dir/experimentN]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Seed of the scenes, the arrivals and the memory's timing
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    options: AppOptions,
}

/// A run that has ended.
struct Ended {
    outcome: Outcome,
    reruns: Vec<Rerun>,
    files: Vec<OutputFile>,
}

impl Run {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let mut setup = self.board.load()?;
        let series = self.series().or_bad_input()?;
        let workload = Workload::new(series.clone(), self.arrivals, self.seed).or_bad_input()?;
        let folder = logs::folder(self.out.as_deref()).or_bad_input()?;
        check_outputs(&folder, &series).or_bad_input()?;

        let runtime = Runtime { policy: self.scheduler, ..setup.runtime(self.seed)? };
        let Ended { mut outcome, reruns, files } =
            logs::record(&folder, runtime, |runtime| launch(runtime, &workload))??;
        reruns.iter().for_each(|rerun| notice(format!("warning: {}", describe(rerun))));

        for OutputFile { name, fill } in files {
            output::write(&folder.join(name), fill).or_failed()?;
        }
        output::write(&folder.join(RESULTS_FILE), |file| writeln!(file, "{:#}", outcome.json))
            .or_failed()?;
        let _ = writeln!(outcome.text, "To chart it: ferrogate report {}", folder.display());
        Ok(outcome)
    }

    fn series(&self) -> Result<Vec<Series>> {
        let counts = for_each_app("--instances", &self.instances, self.apps.len())?;
        let periods = for_each_app("--period-us", &self.period_us, self.apps.len())?;
        let inputs = match self.apps.len() {
            apps if apps == 1 || self.input.is_empty() => vec![&self.input[..]; apps],
            apps => for_each_app("--input", &Vec::from_iter(self.input.chunks(1)), apps)?,
        };
        Workload::check_count(counts.iter().copied())?;
        self.options.check(&self.apps)?;
        let series = |(position, &app): (usize, &&dyn App)| {
            let warn = &mut |line| notice(format!("warning: {line}"));
            let given = &mut Given { paths: inputs[position], options: &self.options.0, warn };
            let period = Duration::from_micros(periods[position].into());
            Ok(Series { program: Program::of(app, given)?, instances: counts[position], period })
        };
        self.apps.iter().enumerate().map(series).collect()
    }
}

/// Checks that every result can be written, and that none would replace an input.
fn check_outputs(folder: &Path, series: &[Series]) -> Result<()> {
    let programs = || series.iter().map(|series| &series.program);
    let sources: HashSet<_> =
        programs().flat_map(Program::sources).filter_map(|path| path.canonicalize().ok()).collect();
    let names = programs().flat_map(Program::outputs).map(String::as_str).chain([RESULTS_FILE]);
    for path in names.map(|name| folder.join(name)) {
        let is_source = path.canonicalize().is_ok_and(|path| sources.contains(&path));
        let shown = path.display();
        ensure!(!is_source, "a result would replace the input {shown}; give another --out");
        output::check(&path)?;
    }
    Ok(())
}

/// A few radar instances, placed in turn so that every unit that can help does. Here a job that had
/// to be rerun is a failed check, since the hardware is what is on trial.
#[cfg(feature = "sim")]
pub fn demonstrate(driver: &mut ferrogate_driver::Driver, seed: u64) -> Result<Outcome, Failure> {
    let program = Program::load(&ferrogate_apps::Radar, None, &mut notice).or_failed()?;
    let series = Series { program, instances: 4, period: Duration::ZERO };
    let workload = Workload::new(vec![series], Arrivals::Periodic, seed).or_failed()?;
    let policy = &ferrogate_runtime::policy::RoundRobin;
    let runtime = Runtime { policy, ..Runtime::new(ferrogate_runtime::Platform::Sim(driver)) };
    let Ended { outcome, reruns, .. } = launch(runtime, &workload)?;
    Ok(Outcome { failed_check: outcome.failed_check.or(reruns.first().map(describe)), ..outcome })
}

fn for_each_app<T: Clone>(flag: &str, values: &[T], apps: usize) -> Result<Vec<T>> {
    match values {
        [value] => Ok(vec![value.clone(); apps]),
        _ if values.len() == apps => Ok(values.to_vec()),
        _ => {
            bail!("{flag} has {} values; give one, or one per application ({apps})", values.len())
        }
    }
}

fn launch(runtime: Runtime, workload: &Workload) -> Result<Ended, Failure> {
    let (platform, basis) = (runtime.platform.name(), runtime.platform.basis());
    let scheduler = runtime.policy.name();
    let instances = workload.instances();
    let report = progress::during(instances.len(), "instances", |step| {
        runtime.run(workload.launches_with(|instance, context| {
            let answer = instance.run(context);
            step();
            answer
        }))
    });
    let Report { results, statistics } = report.or_failed()?;

    let (mut text, mut objects, mut failed_check) = (String::new(), Vec::new(), None);
    let mut files = Vec::new();
    for (Instance { name, number, arrival, .. }, result) in instances.iter().zip(results) {
        let mut answer = result.flatten().unwrap_or_else(failure);
        let line = format!("{name} {number}: {}", answer.summary);
        let _ = writeln!(text, "{line}");
        failed_check = failed_check.or((answer.passed == Some(false)).then_some(line));
        files.append(&mut answer.files);
        let mut object = Value::Object(answer.values);
        object["app"] = json!(name);
        object["instance"] = json!(number);
        object["arrival_ns"] = json!(arrival.as_nanos() as u64);
        if let Some(passed) = answer.passed {
            object["passed"] = json!(passed);
        }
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
    Ok(Ended { outcome: Outcome { text, json, failed_check }, reruns: statistics.reruns, files })
}

/// What an instance that ended in an error has to say.
fn failure(error: Error) -> Answer {
    let message = error.to_string();
    Answer { passed: Some(false), ..Answer::new(&message, [("error", json!(message))]) }
}

fn describe(Rerun { task, cause, .. }: &Rerun) -> String {
    format!("a CPU reran a task `{task}`: {cause}")
}
