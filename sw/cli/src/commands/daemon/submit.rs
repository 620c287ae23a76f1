//! `ferrogate submit`.

use std::env;
use std::fmt::Write;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use ferrogate_daemon::protocol::{Ended, Program, Request, Series};
use ferrogate_spec::suggest::advice;
use serde_json::json;

use super::{Socket, built_in, seconds};
use crate::commands::workload_options::{WorkloadOptions, check_outputs};
use crate::{Classify, Failure, Outcome, output, progress, registry};

#[derive(Args)]
pub struct Submit {
    /// Built-in applications' names, or the paths of shared objects that call dash.h
    #[arg(required = true, value_name = "APP")]
    apps: Vec<PathBuf>,
    #[command(flatten)]
    workload: WorkloadOptions,
    /// A folder for built-in applications' files [default: that of the daemon's logs]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    submitting: Submitting,
}

impl Submit {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let out = match &self.out {
            Some(folder) => folder.clone(),
            None => self.submitting.socket.connect()?.request(&Request::Status)?.logs.into(),
        };
        let paces = self.workload.paces(self.apps.len()).or_bad_input()?;
        Ok(self.submitting.send(self.programs(&out).or_bad_input()?, paces)?.0)
    }

    /// Checks all that can be checked here, so that a mistake is not left for an instance to find.
    fn programs(&self, out: &Path) -> Result<Vec<Program>> {
        let built_in = |app: &PathBuf| app.to_str().and_then(built_in::find);
        self.workload.options.check(&Vec::from_iter(self.apps.iter().filter_map(built_in)))?;
        let program = |(name, inputs): (&PathBuf, &[PathBuf])| {
            let Some(app) = built_in(name) else { return self.library(name, inputs) };
            let program = self.workload.program(app, inputs)?;
            output::make_folder(out)?;
            check_outputs(out, &[program], &[])?;
            let options = self.workload.options.0.iter();
            let settings = built_in::Settings {
                folder: env::current_dir()?,
                inputs: inputs.into(),
                options: options.map(|(name, value)| (name.to_string(), value.clone())).collect(),
                out: out.into(),
                seed: self.workload.seed,
            };
            Ok(Program::BuiltIn {
                name: app.name().into(),
                settings: serde_json::to_string(&settings)?,
            })
        };
        self.apps.iter().zip(self.workload.inputs(self.apps.len())?).map(program).collect()
    }

    fn library(&self, path: &Path, inputs: &[PathBuf]) -> Result<Program> {
        let (shown, names) = (path.display(), registry::apps().iter().map(|app| app.name()));
        let choices = advice(&shown.to_string(), names);
        ensure!(path.exists(), "`{shown}` is neither a file nor a built-in application; {choices}");
        ensure!(inputs.is_empty(), "{shown} reads its own files, and takes no --input");
        let counted_barriers = self.submitting.counted_barriers;
        Ok(Program::Library { path: path::absolute(path)?, otherwise: None, counted_barriers })
    }
}

/// What `submit` and `sub_dag` have in common.
#[derive(Args)]
pub struct Submitting {
    /// Wait until every instance has ended, and fail if any did
    #[arg(long)]
    wait: bool,
    /// End an instance that has run for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The applications' barriers have a fourth field, `completion`
    #[arg(long)]
    pub counted_barriers: bool,
    #[command(flatten)]
    socket: Socket,
}

impl Submitting {
    /// Submits programs with their counts and periods. Gives their ends too, if it waits for those.
    pub fn send(
        &self,
        programs: Vec<Program>,
        paces: Vec<(usize, Duration)>,
    ) -> Result<(Outcome, Vec<Ended>), Failure> {
        let series = |(program, (instances, period))| Series {
            program,
            instances,
            period,
            timeout: self.timeout,
        };
        let series = programs.into_iter().zip(paces).map(series).collect();
        let mut client = self.socket.connect()?;
        let ids = client.submit(series, self.wait)?;
        let awaited = if self.wait { ids.len() } else { 0 };
        let mut ends = progress::during(awaited, "instances", |step| {
            (0..awaited)
                .map(|_| client.next_end().inspect(|_| step()))
                .collect::<Result<Vec<_>, _>>()
        })?;
        ends.sort_by_key(|ended| ended.id);

        let mut json = json!({ "accepted": ids.len(), "first_id": ids.start });
        let mut text = format!("Instances accepted: {}, from id {}\n", ids.len(), ids.start);
        for Ended { app, instance, error, summary, .. } in &ends {
            let _ = writeln!(
                text,
                "{app} {instance}: {}",
                error.as_deref().or(summary.as_deref()).unwrap_or("done")
            );
        }
        let failed = |Ended { app, instance, error, .. }: &Ended| {
            Some(format!("{app} {instance}: {}", error.as_ref()?))
        };
        let failed_check = ends.iter().find_map(failed);
        if self.wait {
            (json["results"], json["passed"]) = (json!(ends), json!(failed_check.is_none()));
        }
        Ok((Outcome { text, json, failed_check }, ends))
    }
}
