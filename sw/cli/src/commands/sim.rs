//! `ferrogate sim`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use ferrogate_driver::Driver;
use ferrogate_sim::MemoryModel;
use ferrogate_spec::design::Design;
use serde_json::json;

use super::rows::Row;
use super::{DesignOption, run};
use crate::exercise::{Exercise, Request};
use crate::{Classify, Failure, Outcome, notice, one_of, output, registry, simulator};

#[derive(Args)]
pub struct Sim {
    /// The one kernel to run [default: every unit, then an application]
    #[arg(value_parser = one_of(registry::exercises(), |exercise| exercise.kernel().name))]
    kernel: Option<&'static dyn Exercise>,
    #[command(flatten)]
    design: DesignOption,
    #[command(flatten)]
    request: Request,
    /// Save the result as a .npy file
    #[arg(long, value_name = "FILE", requires = "kernel")]
    output: Option<PathBuf>,
    /// How memory behaves
    #[arg(long, default_value = "typical", value_parser = one_of(&MemoryModel::ALL, MemoryModel::name))]
    memory: MemoryModel,
    /// Dump every signal to a waveform file
    #[arg(long, value_name = "FILE", requires = "kernel")]
    vcd: Option<PathBuf>,
}

impl Sim {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let design = self.design.load()?;
        let mut outcome = match self.kernel {
            Some(exercise) => self.one_kernel(&design, exercise)?,
            None => self.whole_design(&design)?,
        };
        let (name, clock_mhz, memory) = (&design.name, design.clock_mhz, self.memory.name());
        let title =
            format!("Design `{name}` at {clock_mhz} MHz, simulated with {memory} memory\n\n");
        outcome.text.insert_str(0, &title);
        outcome.json["design"] = json!(name);
        outcome.json["clock_mhz"] = json!(clock_mhz);
        outcome.json["memory"] = json!(memory);
        outcome.json["seed"] = json!(self.request.seed);
        outcome.json["timing"] = json!("simulated");
        Ok(outcome)
    }

    fn open(&self, design: &Design) -> Result<Driver, Failure> {
        simulator::open(design, self.memory, self.request.seed).or_failed()
    }

    fn one_kernel(&self, design: &Design, exercise: &dyn Exercise) -> Result<Outcome, Failure> {
        // A waveform grows by kilobytes a cycle.
        let request = Request { brief: self.vcd.is_some(), ..self.request.clone() };
        let trial = exercise.prepare(&request, design).or_bad_input()?;
        self.output.as_deref().map(output::check).transpose().or_bad_input()?;
        let create = |path: &PathBuf| {
            File::create(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let waveform = self.vcd.as_ref().map(create).transpose().or_bad_input()?;
        trial.notices.iter().for_each(|line| notice(format!("note: {line}")));

        let mut driver = self.open(design)?;
        let measurement = match waveform {
            Some(file) => {
                simulator::record(&mut driver, file, |driver| trial.run(driver)).or_failed()?
            }
            None => trial.run(&mut driver),
        };
        let row = Row { workload: trial.workload, measurement: measurement.or_failed()? };
        let failed_check = row.mismatch();
        if let (Some(path), None) = (&self.output, &failed_check) {
            output::write(path, |file| row.measurement.output.save(file)).or_failed()?;
        }
        Ok(Outcome { text: Row::table(std::slice::from_ref(&row)), json: row.json(), failed_check })
    }

    fn whole_design(&self, design: &Design) -> Result<Outcome, Failure> {
        self.request.allow_only("a whole design; name a kernel after `sim`", &[]).or_bad_input()?;
        let mut driver = self.open(design)?;
        let rows = design.units.iter().map(|unit| Row::measure(&mut driver, unit, &self.request));
        let rows = rows.collect::<Result<Vec<_>>>().or_failed()?;
        let app = run::demonstrate(&mut driver, self.request.seed)?;

        let failed_check = rows.iter().find_map(Row::mismatch).or(app.failed_check);
        let json = json!({
            "cycles": rows.iter().map(|row| row.measurement.cycles).sum::<u64>(),
            "passed": failed_check.is_none(),
            "units": rows.iter().map(Row::json).collect::<Vec<_>>(),
            "app": app.json,
        });
        Ok(Outcome { text: format!("{}\n{}", Row::table(&rows), app.text), json, failed_check })
    }
}
