//! `ferrogate submit --fleet`.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use ferrogate_daemon::protocol::Program;
use ferrogate_fleet::{App, Client, Order, Server};
use serde_json::json;

use super::collect::{collect, parent};
use crate::commands::daemon::submit::{Chosen, Submit};
use crate::{Classify, Failure, Outcome, notice, output, progress};

pub fn submit(server: &Server, submit: &Submit) -> Result<Outcome, Failure> {
    let Submit { submitting, out, .. } = submit;
    let mut warnings = Vec::new();
    let apps = apps(submit, &mut warnings).or_bad_input()?;
    let order = Order::new(apps, submitting.requirements(), submitting.timeout)?;
    let client = Client::connect(server)?;
    if submitting.wait {
        output::make_folder(parent(out.as_deref())).or_bad_input()?;
    }
    let receipt = progress::during(order.steps(), "sent", |step| client.submit(&order, step))?;
    let (id, instances) = (&receipt.id, receipt.instances);
    let text = format!(
        "Instances accepted: {instances}; `ferrogate collect {id} --fleet URL` gives their results"
    );
    let mut outcome = if submitting.wait {
        // It is said now, for whoever does not wait to the end after all.
        notice(text);
        collect(&client, &receipt, out.as_deref())?
    } else {
        let json = json!({ "submission": id, "accepted": instances });
        Outcome { text: text + "\n", json, failed_check: None }
    };
    outcome.json["warnings"] = json!(warnings);
    Ok(outcome)
}

fn apps(submit: &Submit, warnings: &mut Vec<String>) -> Result<Vec<App>> {
    let paces = submit.workload.paces(submit.apps.len())?;
    ensure!(
        paces.iter().all(|(_, period)| period.is_zero()),
        "boards share no clock, so --period-us does not go with --fleet"
    );
    let chosen = submit.choose()?;
    ensure!(
        submit.library.is_empty() || chosen.iter().any(|chosen| chosen.built_in.is_none()),
        "--library does not apply to built-in applications"
    );
    let app = |(Chosen { name, built_in, inputs }, (instances, _))| {
        let (program, inputs) = match built_in {
            Some(app) => {
                warnings.extend_from_slice(submit.workload.program(app, inputs)?.warnings());
                ship_built_in(submit, app, inputs)?
            }
            None => {
                let inputs = inputs.iter().map(|path| (path.clone(), own_place(path)));
                (submit.submitting.library(name.into(), None), inputs.collect())
            }
        };
        Ok(App { program, libraries: submit.library.clone(), inputs, instances })
    };
    chosen.into_iter().zip(paces).map(app).collect()
}

/// Its inputs, and any file that an option names, each get a folder where no output can land.
fn ship_built_in(
    submit: &Submit,
    app: &dyn ferrogate_apps::App,
    inputs: &[PathBuf],
) -> Result<(Program, Vec<(PathBuf, PathBuf)>)> {
    let mut shipped = Vec::new();
    let mut ship = |path: &Path| {
        let place = Path::new("inputs").join(shipped.len().to_string()).join(last_name(path));
        shipped.push((path.to_owned(), place.clone()));
        place
    };
    let mut settings = submit.settings(".".into(), inputs, ".".into());
    settings.inputs.iter_mut().for_each(|path| *path = ship(path));
    for (_, value) in settings.options.iter_mut().filter(|(_, value)| Path::new(value).is_file()) {
        *value = ship(value.as_ref()).to_string_lossy().into();
    }
    Ok((Program::BuiltIn(settings.of(app)?), shipped))
}

/// A path below this folder leads to the same file on a board. Any other is cut to its last name.
fn own_place(path: &Path) -> PathBuf {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    match parts.clone().all(|part| matches!(part, Component::Normal(_))) {
        true => parts.collect(),
        false => last_name(path).into(),
    }
}

fn last_name(path: &Path) -> &Path {
    path.file_name().unwrap_or_default().as_ref()
}
