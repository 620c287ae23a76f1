//! A built-in application as a daemon's instance.

use std::env;
use std::path::PathBuf;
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
    pub seed: u64,
}

pub fn find(name: &str) -> Option<&'static dyn App> {
    registry::apps().iter().copied().find(|app| app.name() == name)
}

/// Reads the inputs, in a process that then is an instance or forks them.
pub fn load(built_in: &BuiltIn) -> Result<RunBuiltIn, String> {
    let loaded = Loaded::read(built_in).map_err(|cause| format!("{cause:#}"))?;
    Ok(Box::new(move |number, context| {
        loaded.run(number, context).unwrap_or_else(|cause| Report::failure(format!("{cause:#}")))
    }))
}

struct Loaded {
    program: Program,
    out: PathBuf,
    /// Whether `out` is not where the user expects the files.
    is_diverted: bool,
    seed: u64,
}

impl Loaded {
    fn read(BuiltIn { name, settings, subfolder, .. }: &BuiltIn) -> Result<Self> {
        let Settings { folder, inputs, options, mut out, seed } = serde_json::from_str(settings)?;
        env::set_current_dir(&folder)
            .with_context(|| format!("cannot work in {}", folder.display()))?;
        let options: Vec<_> =
            options.iter().map(|(name, value)| (&name[..], value.clone())).collect();
        let app = find(name).context("the daemon's program has no such application")?;
        // `submit` has given the warnings.
        let program =
            Program::of(app, &mut Given { paths: &inputs, options: &options, warn: &mut drop })?;
        out.extend(subfolder);
        Ok(Self { program, out, is_diverted: subfolder.is_some(), seed })
    }

    fn run(&self, number: usize, context: &Context) -> Result<Report> {
        let series = Series { program: self.program.clone(), instances: 1, period: Duration::ZERO };
        let seed = self.seed.wrapping_add(number as u64);
        let workload = Workload::new(vec![series], Arrivals::Periodic, seed)?;
        let Answer { mut values, mut summary, passed, files, .. } =
            workload.instances()[0].run(context)?;
        if number == 0 && !files.is_empty() {
            output::make_folder(&self.out)?;
            for OutputFile { name, fill } in files {
                output::write(&self.out.join(name), fill)?;
            }
            if self.is_diverted {
                summary += &format!("; its files are in {}", self.out.display());
                values.insert("out".into(), self.out.to_string_lossy().into());
            }
        }
        values.extend(passed.map(|passed| ("passed".into(), passed.into())));
        let error = (passed == Some(false)).then(|| summary.clone());
        Ok(Report { summary: Some(summary), values, error })
    }
}
