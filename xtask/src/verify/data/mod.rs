//! The applications on CEDR's own inputs, on every platform, and the planner on published graphs.

mod sar;
mod schedules;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ferrogate_apps::numbers::Table;
use serde_json::Value;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use super::Check;
use crate::tools;

const PLATFORMS: [&str; 3] = ["cpu", "model", "sim"];
/// The applications whose sample files are not of the sizes that CEDR reads.
const MISSHAPEN: [&str; 2] = ["radar", "pulse-doppler"];

// What CEDR's own programs find.
const RADAR_LAG: f64 = -0.037;
const FIRST_MITIGATED: [f64; 3] = [-0.184_318, 0.096_235, 0.050_439];
/// Its standalone program and its daemon disagree about the lane's sides, by up to 15 pixels.
const LANE_SIDES: [(&str, [f64; 2]); 2] = [("left_x", [329.0, 336.0]), ("right_x", [693.0, 708.0])];
const LANE_PIXELS: f64 = 8.0;
/// For values that files give to six decimals.
const TOLERANCE: f64 = 2e-6;

#[derive(Clone, Copy)]
struct Case {
    app: &'static str,
    design: &'static str,
    /// Enough for `rr` to give every kind of unit a turn.
    instances: usize,
    /// The accelerators that must have had a part.
    units: &'static [&'static str],
    verify: fn(&Run) -> Result<String>,
}

const CASES: [Case; 5] = [
    Case::with_fft("lane-detection", 3, check_lanes),
    Case::with_fft("sar", 3, sar::verify),
    Case::with_fft("pulse-doppler", 5, check_pulse_doppler),
    Case::with_fft("radar", 10, |run| {
        run.agrees("/lag", RADAR_LAG, 0.0).map(|()| format!("lag {RADAR_LAG}"))
    }),
    Case {
        app: "temporal-mitigation",
        design: "matmul-f32",
        instances: 5,
        units: &["matmul1"],
        verify: check_mitigation,
    },
];

/// What one command gave.
struct Run {
    input: PathBuf,
    out: TempDir,
    report: Value,
}

pub fn checks(data: &Path) -> Result<Vec<Check>> {
    let mut checks = Vec::from_iter(schedules::checks(data));
    for case in CASES {
        let input = data.join("cedr").join(case.app);
        ensure!(
            input.is_dir(),
            "{} is not a folder; --data names the one above cedr",
            input.display()
        );
        for platform in PLATFORMS {
            let (subject, input) = (format!("{} on {platform}", case.app), input.clone());
            checks.push(Check::new(&subject, move || case.check(platform, &input)));
        }
    }
    Ok(checks)
}

impl Case {
    const fn with_fft(
        app: &'static str,
        instances: usize,
        verify: fn(&Run) -> Result<String>,
    ) -> Self {
        Self { app, design: "zedboard", instances, units: &["fft1", "zip1"], verify }
    }

    /// Once as a user would run it, and once with the tasks spread over every unit.
    fn check(self, platform: &str, input: &Path) -> Result<String> {
        let spread = self.run(
            platform,
            input,
            &["--scheduler", "rr", "--instances", &self.instances.to_string()],
        )?;
        spread.used(if platform == "cpu" { &[] } else { self.units })?;
        (self.verify)(&spread).context("under `rr`")?;
        (self.verify)(&self.run(platform, input, &[])?)
    }

    fn run(self, platform: &str, input: &Path, options: &[&str]) -> Result<Run> {
        let (shell, xtask, out) = (Shell::new()?, std::env::current_exe()?, TempDir::new()?);
        let (app, design, folder) = (self.app, self.design, out.path());
        let run =
            cmd!(shell, "{xtask} run {app} --platform {platform} --design {design} {options...}");
        let run = run.args(MISSHAPEN.contains(&app).then_some("--pad-like-cedr"));
        let json =
            tools::read(run.arg("--json").arg("--input").arg(input).arg("--out").arg(folder))?;
        Ok(Run { input: input.to_owned(), report: serde_json::from_str(&json)?, out })
    }
}

impl Run {
    /// Each of `units` ran a task, and no job failed.
    fn used(&self, units: &[&str]) -> Result<()> {
        for unit in units {
            ensure!(self.report["tasks_per_unit"][unit].as_u64() > Some(0), "{unit} ran no task");
        }
        let reruns = &self.report["reruns"];
        ensure!(
            reruns.as_array().is_some_and(Vec::is_empty),
            "jobs failed and were rerun: {reruns}"
        );
        Ok(())
    }

    /// Every instance has about `expected` at `pointer`.
    fn agrees(&self, pointer: &str, expected: f64, tolerance: f64) -> Result<()> {
        let results = self.report["results"].as_array().filter(|results| !results.is_empty());
        for result in results.context("the report has no results")? {
            let found = result.pointer(pointer).and_then(Value::as_f64);
            ensure!(
                found.is_some_and(|found| (found - expected).abs() <= tolerance),
                "{pointer} is not within {tolerance} of {expected} in {result}"
            );
        }
        Ok(())
    }
}

fn numbers(folder: &Path, name: &str) -> Result<Vec<f64>> {
    Ok(Table::read(&folder.join(name))?.numbers)
}

fn check_pulse_doppler(run: &Run) -> Result<String> {
    run.agrees("/doppler_bin", 65.0, 0.0)?;
    run.agrees("/range_bin", 83.0, 0.0)?;
    let found = fs::read_to_string(run.out.path().join("pulse_doppler_output.txt"))?;
    let expected = fs::read_to_string(run.input.join("correct_pulse_doppler_output.txt"))?;
    ensure!(found == expected, "the output is {found:?}, not {expected:?}");
    Ok(found.trim_end().to_owned())
}

fn check_mitigation(run: &Run) -> Result<String> {
    for (position, expected) in FIRST_MITIGATED.into_iter().enumerate() {
        run.agrees(&format!("/first_values/{position}/0"), expected, TOLERANCE)?;
    }
    Ok(format!("the first values, within {TOLERANCE:e}"))
}

fn check_lanes(run: &Run) -> Result<String> {
    let first = &run.report["results"][0];
    for (key, [least, most]) in LANE_SIDES {
        let pointer = format!("/{key}");
        run.agrees(&pointer, least.midpoint(most), (most - least) / 2.0 + LANE_PIXELS)?;
        run.agrees(&pointer, first[key].as_f64().unwrap_or(f64::NAN), 0.0)?;
    }
    Ok(format!("sides at {} and {}", first["left_x"], first["right_x"]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_instance_must_be_right_and_every_unit_used() {
        let verdict = |report: &Value| {
            let run = Run { input: PathBuf::new(), out: TempDir::new()?, report: report.clone() };
            run.used(&["fft1"]).and_then(|()| check_lanes(&run))
        };
        let right = json!({
            "results": vec![json!({ "left_x": 330, "right_x": 700 }); 2],
            "tasks_per_unit": { "fft1": 2 },
            "reruns": [],
        });
        assert!(verdict(&right).is_ok());
        for (place, value) in [
            ("/results", json!([])),
            ("/results", json!([{ "left_x": 320, "right_x": 700 }])),
            ("/results/1/left_x", json!(331)),
            ("/results/1/right_x", json!(null)),
            ("/tasks_per_unit/fft1", json!(0)),
            ("/reruns", json!(["a time-out"])),
        ] {
            let mut wrong = right.clone();
            *wrong.pointer_mut(place).unwrap() = value;
            assert!(verdict(&wrong).is_err(), "{place}");
        }
    }

    #[test]
    fn missing_data_is_an_error() {
        assert!(checks(Path::new("no-such-folder")).is_err());
    }
}
