//! `ferrogate run`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ferrogate_apps::{Answer, App, Arrivals, Instance, OutputFile, Series, Workload};
use ferrogate_runtime::{Error, Policy, Report, Rerun, Runtime};
use serde_json::{Map, Value, json};

use super::board_options::{BoardOptions, Setup};
use super::workload_options::{WorkloadOptions, check_outputs};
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
    #[command(flatten)]
    workload: WorkloadOptions,
    /// How an application's instances are spaced
    #[arg(long, default_value = Arrivals::ALL[0].name(), value_parser = one_of(Arrivals::ALL, Arrivals::name))]
    arrivals: Arrivals,
    /// Also run on design `none`, and give the speed-up over it
    #[arg(long)]
    compare: bool,
    /// A folder for the results and the logs [default: the next log_dir/experimentN]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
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
        let series = progress::spinning("reading the inputs", || self.series()).or_bad_input()?;
        let workload =
            Workload::new(series.clone(), self.arrivals, self.workload.seed).or_bad_input()?;
        let folder = logs::folder(self.out.as_deref()).or_bad_input()?;
        let programs: Vec<_> = series.into_iter().map(|series| series.program).collect();
        check_outputs(&folder, &programs, &[RESULTS_FILE]).or_bad_input()?;

        let runtime = Runtime { policy: self.scheduler, ..setup.runtime(self.workload.seed)? };
        let Ended { mut outcome, reruns, files } =
            logs::record(&folder, runtime, |runtime| launch(runtime, &workload))??;
        reruns.iter().for_each(|rerun| notice(format!("warning: {}", describe(rerun))));

        if self.compare {
            self.compare(&setup, &workload, &mut outcome)?;
        }

        let written = progress::during(files.len(), "files written", |step| {
            files.into_iter().try_for_each(|OutputFile { name, fill }| {
                output::write(&folder.join(name), fill).inspect(|()| step())
            })
        });
        written.or_failed()?;
        output::write(&folder.join(RESULTS_FILE), |file| writeln!(file, "{:#}", outcome.json))
            .or_failed()?;
        let _ = writeln!(outcome.text, "To chart it: ferrogate report {}", folder.display());
        Ok(outcome)
    }

    /// Runs the same workload on the CPUs alone, with no logs and no files.
    fn compare(
        &self,
        setup: &Setup,
        workload: &Workload,
        outcome: &mut Outcome,
    ) -> Result<(), Failure> {
        let mut setup = setup.without_accelerators();
        let runtime = Runtime { policy: self.scheduler, ..setup.runtime(self.workload.seed)? };
        let basis = runtime.platform.basis();
        let Outcome { json, failed_check, .. } = launch(runtime, workload)?.outcome;
        let [alone_ns, ns] =
            [&json, &outcome.json].map(|json| json["makespan_ns"].as_f64().unwrap_or(0.0));
        let (alone_us, speed_up) = (alone_ns / 1e3, alone_ns / ns);
        outcome.text +=
            &format!("CPUs alone: {alone_us:.1} µs ({basis}), so the speed-up is {speed_up:.2}×\n");
        outcome.json["cpu_only_ns"] = json["makespan_ns"].clone();
        outcome.json["speed_up"] = json!(speed_up);
        let failed_check = failed_check.map(|line| format!("on the CPUs alone, {line}"));
        outcome.failed_check = outcome.failed_check.take().or(failed_check);
        outcome.json["passed"] = json!(outcome.failed_check.is_none());
        Ok(())
    }

    fn series(&self) -> Result<Vec<Series>> {
        let (paces, inputs) =
            (self.workload.paces(self.apps.len())?, self.workload.inputs(self.apps.len())?);
        Workload::check_count(paces.iter().map(|(count, _)| *count))?;
        self.workload.options.check(&self.apps)?;
        let series = |((&app, paths), (instances, period)): ((&&dyn App, _), _)| {
            Ok(Series { program: self.workload.program(app, paths)?, instances, period })
        };
        self.apps.iter().zip(inputs).zip(paces).map(series).collect()
    }
}

/// A few radar instances, placed in turn so that every unit that can help does. Here a job that had
/// to be rerun is a failed check, since the hardware is what is on trial.
#[cfg(feature = "sim")]
pub fn demonstrate(driver: &mut ferrogate_driver::Driver, seed: u64) -> Result<Outcome, Failure> {
    let program =
        ferrogate_apps::Program::load(&ferrogate_apps::Radar, None, &mut notice).or_failed()?;
    let series = Series { program, instances: 4, period: std::time::Duration::ZERO };
    let workload = Workload::new(vec![series], Arrivals::Periodic, seed).or_failed()?;
    let policy = &ferrogate_runtime::policy::RoundRobin;
    let runtime = Runtime { policy, ..Runtime::new(ferrogate_runtime::Platform::Sim(driver)) };
    let Ended { outcome, reruns, .. } = launch(runtime, &workload)?;
    Ok(Outcome { failed_check: outcome.failed_check.or(reruns.first().map(describe)), ..outcome })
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
