//! A built-in application as a daemon's instance.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result};
use ferrogate_apps::{Answer, App, Arrivals, Given, OutputFile, Program, Series, Workload};
use ferrogate_daemon::Finding;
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

/// This runs in the instance's own process.
pub fn run(name: &str, settings: &str, number: usize, context: &Context) -> Finding {
    match answer(name, settings, number, context) {
        Ok(Answer { mut values, summary, passed, .. }) => {
            values.extend(passed.map(|passed| ("passed".into(), passed.into())));
            let error = (passed == Some(false)).then(|| summary.clone());
            Finding { summary: Some(summary), values, error }
        }
        Err(cause) => Finding::failure(format!("{cause:#}")),
    }
}

fn answer(name: &str, settings: &str, number: usize, context: &Context) -> Result<Answer> {
    let Settings { folder, inputs, options, out, seed } = serde_json::from_str(settings)?;
    env::set_current_dir(&folder)
        .with_context(|| format!("cannot work in {}", folder.display()))?;
    let options: Vec<_> = options.iter().map(|(name, value)| (&name[..], value.clone())).collect();
    let app = find(name).context("the daemon's program has no such application")?;
    // `submit` has given the warnings.
    let program =
        Program::of(app, &mut Given { paths: &inputs, options: &options, warn: &mut drop })?;
    let series = Series { program, instances: 1, period: Duration::ZERO };
    let workload =
        Workload::new(vec![series], Arrivals::Periodic, seed.wrapping_add(number as u64))?;
    let mut answer = workload.instances()[0].run(context)?;
    for OutputFile { name, fill } in answer.files.drain(..).filter(|_| number == 0) {
        output::write(&out.join(name), fill)?;
    }
    Ok(answer)
}
