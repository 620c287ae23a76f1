//! The table of `sim` and `selftest`.

use anyhow::Result;
use ferrogate_driver::Driver;
use ferrogate_kernels::compare::{Accuracy, Mismatch};
use ferrogate_spec::design::Unit;
use serde_json::{Value, json};

use crate::exercise::{Measurement, Request, Workload};
use crate::{registry, table};

/// One unit's line in the report.
pub struct Row {
    pub workload: Workload,
    pub measurement: Measurement,
}

impl Row {
    /// Runs the exercise of `unit`'s kernel on it.
    pub fn measure(driver: &mut Driver, unit: &Unit, request: Request) -> Result<Self> {
        let trial = registry::trial(unit, driver.design(), request)?;
        Ok(Self { measurement: trial.run(driver)?, workload: trial.workload })
    }

    pub fn mismatch(&self) -> Option<String> {
        let mismatch = self.measurement.verdict.as_ref().err()?;
        Some(format!("{} disagrees with its golden model: {mismatch}", self.workload.unit.name))
    }

    pub fn table(rows: &[Self]) -> String {
        let cells = |Self { workload, measurement }: &Self| {
            let verdict = measurement.verdict.as_ref();
            [
                workload.unit.name.clone(),
                workload.description.clone(),
                measurement.cycles.to_string(),
                format!("{:.3} {}/clock", measurement.per_cycle, workload.counted_in),
                verdict.map_or("mismatch".to_owned(), Accuracy::to_string),
                verdict.map_or("FAIL", |_| "pass").to_owned(),
            ]
        };
        let heading = ["unit", "work", "cycles", "throughput", "error", "check"];
        table(heading, &rows.iter().map(cells).collect::<Vec<_>>())
    }

    pub fn json(&self) -> Value {
        let Self {
            workload,
            measurement: Measurement { cycles, per_cycle, counters, verdict, .. },
        } = self;
        let mut json = json!({
            "kernel": workload.unit.kernel.name,
            "unit": workload.unit.name,
            "work": workload.description,
            "cycles": cycles,
            "throughput": per_cycle,
            "throughput_unit": format!("{}/clock", workload.counted_in),
            "passed": verdict.is_ok(),
            "accuracy": verdict.as_ref().map_or_else(ToString::to_string, Accuracy::to_string),
            "counters": {
                "jobs": counters.jobs_done,
                "busy_cycles": counters.busy_cycles,
                "load_stall_cycles": counters.load_stall_cycles,
                "store_stall_cycles": counters.store_stall_cycles,
                "bytes_read": counters.bytes_read,
                "bytes_written": counters.bytes_written,
            },
        });
        match verdict {
            Ok(Accuracy::Snr { worst_db, .. }) => json["snr_db"] = json!(worst_db),
            Ok(_) => {}
            Err(Mismatch { index, expected, actual, .. }) => {
                json["mismatch"] =
                    json!({ "index": index, "expected": expected, "actual": actual });
            }
        }
        json
    }
}
