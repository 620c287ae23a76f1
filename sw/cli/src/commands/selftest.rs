//! `ferrogate selftest`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use ferrogate_driver::Driver;
use ferrogate_runtime::calibration::{self, bus};
use ferrogate_spec::design::Unit;
use serde_json::json;

use super::DesignOption;
use super::rows::Row;
use crate::exercise::Request;
use crate::{Classify, Failure, Outcome, board, registry};

#[derive(Args)]
pub struct Selftest {
    #[command(flatten)]
    design: DesignOption,
    /// Seed of the operands
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Selftest {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let design = self.design.load()?;
        let mut driver = board::open(&design).or_failed()?;
        let mut rows = Vec::new();
        for unit in &design.units {
            rows.extend(self.exercise(&mut driver, unit).or_failed()?);
        }

        let (name, failed_check) = (&design.name, rows.iter().find_map(Row::mismatch));
        let mut text = format!("Design `{name}`, timed by the wall clock\n\n{}", Row::table(&rows));
        let mut json = json!({
            "design": name,
            "timing": "measured",
            "passed": failed_check.is_none(),
            "units": rows.iter().map(Row::json).collect::<Vec<_>>(),
        });
        if failed_check.is_none() {
            let costs = calibration::measure(&mut driver, short_job).or_failed()?;
            let file = format!("# Nanoseconds, as `ferrogate selftest` measured them.\n{costs}");
            let path = board::save(board::COSTS, file.as_bytes()).or_failed()?;
            text += &format!("\nCosts in nanoseconds, saved in {}\n\n{costs}", path.display());
            json["costs"] = json!(costs);
        }
        Ok(Outcome { text, json, failed_check })
    }

    /// Short jobs of each kind that only an interrupt can end, then one at the sustained rate.
    fn exercise(&self, driver: &mut Driver, unit: &Unit) -> Result<Vec<Row>> {
        let corners = registry::exercise(unit.kernel.name)?.corners(unit);
        let seeded = |request| Request { seed: self.seed, ..request };

        let spin = bus(driver)?.set_spin(Duration::ZERO);
        let rows = corners.into_iter().map(|request| Row::measure(driver, unit, seeded(request)));
        let mut rows = rows.collect::<Result<Vec<_>>>()?;
        bus(driver)?.set_spin(spin);
        ensure!(
            bus(driver)?.interrupts(unit.index) > 0,
            "{}'s interrupt never arrived; look for it in /proc/interrupts",
            unit.name
        );
        rows.push(Row::measure(driver, unit, seeded(Request::default()))?);
        Ok(rows)
    }
}

/// The cycles that the driver waits for a brief job, beyond its unit's own work.
fn short_job(driver: &mut Driver) -> Result<u64> {
    let (unit, request) = (driver.unit(0)?.clone(), Request { brief: true, ..Request::default() });
    let run = Row::measure(driver, &unit, request)?.measurement;
    Ok(run.cycles.saturating_sub(run.counters.busy_cycles.into()))
}
