//! `ferrogate submit`.

use std::collections::BTreeSet;
use std::env;
use std::fmt::Write;
use std::path::{self, Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use ferrogate_apps::App;
use ferrogate_daemon::allocation::{Name, Requirement};
use ferrogate_daemon::protocol::{BuiltIn, Ended, Program, Request, Series};
use ferrogate_spec::suggest::advice;
use serde_json::json;

use super::built_in::{self, Settings};
use super::{FleetOptions, Socket, seconds};
use crate::commands::workload_options::WorkloadOptions;
use crate::{Classify, Failure, Outcome, output, progress, registry};

#[derive(Args)]
pub struct Submit {
    /// Built-in applications' names, or the paths of shared objects that call dash.h
    #[arg(required = true, value_name = "APP")]
    pub(super) apps: Vec<PathBuf>,
    #[command(flatten)]
    pub(super) workload: WorkloadOptions,
    /// A folder for built-in applications' files, or with --fleet for all results [default: that of
    /// the daemon's logs, or log_dir]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    #[command(flatten)]
    pub(super) submitting: Submitting,
    #[command(flatten)]
    fleet: FleetOptions,
    /// A library to ship to the fleet, besides those that are found near the application
    #[arg(long, value_name = "FILE", requires = "fleet")]
    pub(super) library: Vec<PathBuf>,
}

/// One of a submission's applications.
pub(super) struct Chosen<'a> {
    pub name: &'a Path,
    /// With none, the name is that of a file.
    pub built_in: Option<&'static dyn App>,
    pub inputs: &'a [PathBuf],
}

impl Submit {
    pub fn execute(self) -> Result<Outcome, Failure> {
        #[cfg(feature = "fleet")]
        if let Some(server) = self.fleet.server()? {
            return super::fleet::submit(&server, &self);
        }
        let out = match &self.out {
            Some(folder) => folder.clone(),
            None => self.submitting.socket.connect()?.request(&Request::Status)?.logs.into(),
        };
        let paces = self.workload.paces(self.apps.len()).or_bad_input()?;
        let (programs, warnings) = self.programs(&out).or_bad_input()?;
        let (mut outcome, _) = self.submitting.send(programs, paces)?;
        outcome.json["warnings"] = json!(warnings);
        Ok(outcome)
    }

    pub(super) fn choose(&self) -> Result<Vec<Chosen<'_>>> {
        let mut chosen = Vec::new();
        for (name, inputs) in self.apps.iter().zip(self.workload.inputs(self.apps.len())?) {
            let (shown, built_in) = (name.display(), name.to_str().and_then(built_in::find));
            ensure!(
                built_in.is_some() || name.exists(),
                "`{shown}` is neither a file nor a built-in application; {}",
                advice(&shown.to_string(), registry::apps().iter().map(|app| app.name()))
            );
            chosen.push(Chosen { name, built_in, inputs });
        }
        let built_in: Vec<_> = chosen.iter().filter_map(|chosen| chosen.built_in).collect();
        self.workload.options.check(&built_in).map(|()| chosen)
    }

    pub(super) fn settings(&self, folder: PathBuf, inputs: &[PathBuf], out: PathBuf) -> Settings {
        let options = self.workload.options.0.iter();
        let options = options.map(|(name, value)| (name.to_string(), value.clone())).collect();
        let (inputs, seed) = (inputs.into(), self.workload.seed);
        Settings { folder, inputs, options, out, is_with_logs: false, seed }
    }

    /// Checks all that can be checked here, so that a mistake is not left for an instance to find.
    /// Also gives the inputs' warnings.
    fn programs(&self, out: &Path) -> Result<(Vec<Program>, Vec<String>)> {
        let (mut programs, mut warnings, mut checked) = (Vec::new(), Vec::new(), BTreeSet::new());
        let out = path::absolute(out)?;
        for Chosen { name, built_in, inputs } in self.choose()? {
            let Some(app) = built_in else {
                let fix = "takes --input only with --fleet";
                ensure!(inputs.is_empty(), "{} reads its own files, and {fix}", name.display());
                programs.push(self.submitting.library(path::absolute(name)?, None));
                continue;
            };
            let program = self.workload.program(app, inputs)?;
            warnings.extend_from_slice(program.warnings());
            output::make_folder(&out)?;
            let outputs = Vec::from_iter(program.outputs().iter().map(|name| out.join(name)));
            for path in outputs.iter().filter(|&path| checked.insert(path.clone())) {
                output::check(path)?;
            }
            let mut settings = self.settings(env::current_dir()?, inputs, out.clone());
            settings.is_with_logs = self.out.is_none();
            programs.push(Program::BuiltIn(BuiltIn { outputs, ..settings.of(app)? }));
        }
        Ok((programs, warnings))
    }
}

/// What `submit` and `sub_dag` have in common.
#[derive(Args)]
pub struct Submitting {
    /// Wait until every instance has ended, and fail if any did
    #[arg(long)]
    pub(super) wait: bool,
    /// End an instance that has run for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(super) timeout: Option<Duration>,
    /// What each instance needs: a comparison ('fft>=2', design=vision), a label (team=radar), or
    /// an amount to reserve (cpu=0.5, dma=16MiB, exclusive.fft=1)
    #[arg(long, value_name = "REQUIREMENT", value_delimiter = ',')]
    require: Vec<Requirement>,
    /// Run only on the board of this name
    #[arg(long, value_name = "NAME")]
    board: Option<Name>,
    /// The shared objects are from CEDR's hcw-2024 branch, whose barriers and correlations differ
    #[arg(long, visible_alias = "hcw-2024")]
    counted_barriers: bool,
    #[command(flatten)]
    socket: Socket,
}

impl Submitting {
    /// The shared object at `path`, or if that is not there at `otherwise`.
    pub fn library(&self, path: PathBuf, otherwise: Option<PathBuf>) -> Program {
        Program::Library { path, otherwise, counted_barriers: self.counted_barriers }
    }

    pub(super) fn requirements(&self) -> Vec<Requirement> {
        self.board.iter().map(Requirement::board).chain(self.require.clone()).collect()
    }

    /// Submits programs with their counts and periods. Gives their ends too, if it waits for those.
    pub fn send(
        &self,
        programs: Vec<Program>,
        paces: Vec<(usize, Duration)>,
    ) -> Result<(Outcome, Vec<Ended>), Failure> {
        let mut series = Vec::new();
        for (program, (instances, period)) in programs.into_iter().zip(paces) {
            let (timeout, requirements) = (self.timeout, self.requirements());
            series.push(Series { program, instances, period, timeout, requirements });
        }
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
        for ended in &ends {
            let _ = writeln!(text, "{} {}: {}", ended.app, ended.instance, verdict(ended));
        }
        let failed_check = first_failure(&ends);
        if self.wait {
            (json["results"], json["passed"]) = (json!(ends), json!(failed_check.is_none()));
        }
        Ok((Outcome { text, json, failed_check }, ends))
    }
}

pub(super) fn verdict(Ended { error, summary, .. }: &Ended) -> &str {
    error.as_deref().or(summary.as_deref()).unwrap_or("done")
}

pub(super) fn first_failure<'a>(ends: impl IntoIterator<Item = &'a Ended>) -> Option<String> {
    ends.into_iter().find_map(|Ended { app, instance, error, .. }| {
        Some(format!("{app} {instance}: {}", error.as_ref()?))
    })
}
