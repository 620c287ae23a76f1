//! Checks on our own simulator that are too long for `cargo test`, or need outside data.

use std::ffi::OsStr;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use super::Check;
use crate::tools;

const FLOAT_PAIRS: u32 = 10_000_000;
const RADAR_INSTANCES: usize = 10;
/// What CEDR's own program finds in its input.
const RADAR_LAG: f64 = -0.037;

pub fn float() -> Check {
    Check::new("float units", || {
        let tests = hardware_tests(&["float::", "zip::"], "FERROGATE_FLOAT_PAIRS", FLOAT_PAIRS)?;
        Ok(format!("{tests} tests, with {FLOAT_PAIRS} pairs for each unit and ZIP operation"))
    })
}

pub fn soak(jobs: u32) -> Check {
    Check::new("all units", move || {
        hardware_tests(&["soak::"], "FERROGATE_SOAK_JOBS", jobs)?;
        Ok(format!("{jobs} mixed jobs under hostile memory"))
    })
}

/// Runs the tests of `modules` with `variable` set, and counts them.
fn hardware_tests(modules: &[&str], variable: &str, value: u32) -> Result<usize> {
    let (shell, cargo) = (Shell::new()?, env!("CARGO"));
    shell.change_dir(tools::repository());
    shell.set_var(variable, value.to_string());
    let output =
        tools::read(cmd!(shell, "{cargo} test --package ferrogate-hw-tests -- {modules...}"))?;
    let passed = output.lines().filter(|line| line.ends_with("... ok")).count();
    ensure!(passed > 0, "the hardware has no tests in {modules:?}");
    Ok(passed)
}

pub fn radar(data: &Path) -> Result<Check> {
    let input = data.join("cedr/radar");
    ensure!(input.is_dir(), "{} is not a folder; --data names the one above cedr", input.display());
    Ok(Check::new("CEDR's input", move || judge_radar(&run_radar(input.as_os_str())?)))
}

fn run_radar(input: &OsStr) -> Result<Value> {
    let (shell, xtask) = (Shell::new()?, std::env::current_exe()?);
    let instances = RADAR_INSTANCES.to_string();
    let run = cmd!(shell, "{xtask} run radar --input {input} --instances {instances}");
    Ok(serde_json::from_str(&tools::read(run.args(["--scheduler", "rr", "--json"]))?)?)
}

fn judge_radar(report: &Value) -> Result<String> {
    let results = report["results"].as_array().context("the report has no results")?;
    let lags: Vec<_> = results.iter().filter_map(|result| result["lag"].as_f64()).collect();
    ensure!(lags == [RADAR_LAG; RADAR_INSTANCES], "the lags are {lags:?}, not all {RADAR_LAG}");
    let mut shares = Vec::new();
    for unit in ["cpu1", "fft1", "zip1"] {
        let tasks = report["tasks_per_unit"][unit].as_u64().filter(|&tasks| tasks > 0);
        shares.push(format!("{unit} {}", tasks.with_context(|| format!("{unit} ran no task"))?));
    }
    let reruns = &report["reruns"];
    ensure!(reruns.as_array().is_some_and(Vec::is_empty), "jobs failed and were rerun: {reruns}");
    Ok(format!("lag {RADAR_LAG} in {RADAR_INSTANCES} instances; tasks: {}", shares.join(", ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_radar_must_be_right_on_every_kind_of_unit() {
        let right = json!({
            "results": vec![json!({ "lag": -0.037 }); 10],
            "tasks_per_unit": { "cpu1": 3, "fft1": 2, "zip1": 1 },
            "reruns": [],
        });
        assert!(judge_radar(&right).is_ok());
        for (place, value) in [
            ("/results/9/lag", json!(-0.036)),
            ("/tasks_per_unit/zip1", json!(0)),
            ("/reruns", json!(["a time-out"])),
        ] {
            let mut wrong = right.clone();
            *wrong.pointer_mut(place).unwrap() = value;
            assert!(judge_radar(&wrong).is_err(), "{place}");
        }
    }

    #[test]
    fn missing_data_is_an_error() {
        assert!(radar(Path::new("no-such-folder")).is_err());
    }
}
