//! A built-in application as a daemon's instance.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result};
use ferrogate_apps::{Answer, App, Arrivals, Given, OutputFile, Program, Series, Workload};
use ferrogate_daemon::protocol::BuiltIn;
use ferrogate_daemon::{Report, RunBuiltIn};
use ferrogate_runtime::Context;
use serde::{Deserialize, Serialize};

use crate::{output, registry};

/// What `submit` tells the instances.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// Where it was run, and so where the paths start.
    pub folder: PathBuf,
    pub inputs: Vec<PathBuf>,
    pub options: Vec<(String, String)>,
    /// Where the first instance writes its files.
    pub out: PathBuf,
    /// Whether that is the folder of the daemon's logs.
    #[serde(default)]
    pub is_with_logs: bool,
    pub seed: u64,
}

impl Settings {
    /// The application with these settings.
    pub fn of(&self, app: &dyn App) -> Result<BuiltIn> {
        // An option may name a file.
        let has_input = !(self.inputs.is_empty() && self.options.is_empty());
        let (name, settings) = (app.name().into(), serde_json::to_string(self)?);
        Ok(BuiltIn { name, settings, has_input, ..BuiltIn::default() })
    }
}

pub fn find(name: &str) -> Option<&'static dyn App> {
    registry::apps().iter().copied().find(|app| app.name() == name)
}

/// Reads the inputs, in a process that then is an instance or forks them.
pub fn load(built_in: &BuiltIn) -> Result<RunBuiltIn, String> {
    let (program, settings) = read(built_in).map_err(|cause| format!("{cause:#}"))?;
    let subfolder = built_in.subfolder.clone().unwrap_or_default();
    Ok(Box::new(move |number, context| {
        let report = run(&program, &settings, subfolder.as_ref(), number, context);
        report.unwrap_or_else(|cause| Report::failure(format!("{cause:#}")))
    }))
}

fn read(BuiltIn { name, settings, .. }: &BuiltIn) -> Result<(Program, Settings)> {
    let settings: Settings = serde_json::from_str(settings)?;
    let Settings { folder, inputs: paths, options, .. } = &settings;
    env::set_current_dir(folder).with_context(|| format!("cannot work in {}", folder.display()))?;
    let options: Vec<_> = options.iter().map(|(name, value)| (&name[..], value.clone())).collect();
    let app = find(name).context("the daemon's program has no such application")?;
    // `submit` has given the warnings.
    let program = Program::of(app, &mut Given { paths, options: &options, warn: &mut drop })?;
    Ok((program, settings))
}

fn run(
    program: &Program,
    Settings { out, is_with_logs, seed, .. }: &Settings,
    subfolder: &Path,
    number: usize,
    context: &Context,
) -> Result<Report> {
    let series = Series { program: program.clone(), instances: 1, period: Duration::ZERO };
    let workload =
        Workload::new(vec![series], Arrivals::Periodic, seed.wrapping_add(number as u64))?;
    let Answer { mut values, mut summary, passed, files, .. } =
        workload.instances()[0].run(context)?;
    if number == 0 && !files.is_empty() {
        let (folder, mut names) = (out.join(subfolder), Vec::new());
        output::make_folder(&folder)?;
        for OutputFile { name, fill } in files {
            output::write(&folder.join(&name), fill)?;
            names.push(subfolder.join(name).display().to_string());
        }
        if *is_with_logs {
            ferrogate_trace::list_results(out, &names)?;
        }
        if folder != *out {
            summary += &format!("; its files are in {}", folder.display());
            values.insert("out".into(), folder.to_string_lossy().into());
        }
    }
    values.extend(passed.map(|passed| ("passed".into(), passed.into())));
    let error = (passed == Some(false)).then(|| summary.clone());
    Ok(Report { summary: Some(summary), values, error })
}
