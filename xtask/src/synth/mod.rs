//! `cargo xtask synth`: the area and logic delay of designs and their units.

mod yosys;

use std::path::PathBuf;

use anyhow::Result;
use ferrogate::{Classify, Failure, Outcome, designs, notice, simulator, table};
use ferrogate_hw::{export, soc};
use ferrogate_spec::design::{Design, Unit};
use rayon::prelude::*;
use serde_json::{Map, json};

use self::yosys::Estimate;
use crate::budgets::Budgets;

/// What a shipped design may take of the XC7Z020, leaving room to route.
const LIMITS: [(&str, u64); 4] =
    [("lut", 42_500), ("dsp", 220), ("bram18", 2 * 126), ("delay_ps", 4_500)];
/// All that the XC7Z020 has.
const CAPACITY: [(&str, u64); 4] =
    [("lut", 53_200), ("ff", 106_400), ("dsp", 220), ("bram18", 2 * 140)];
/// Yosys's results move a little with any change to its input.
const SLACK_PERCENT: u64 = 3;

/// Area and logic delay from Yosys, checked against the chip and the recorded budgets
#[derive(clap::Args)]
pub struct Synth {
    /// A shipped design or a design file; may be repeated [default: every shipped design]
    #[arg(long)]
    design: Vec<PathBuf>,
    /// Skip the separate run for each unit
    #[arg(long)]
    whole_only: bool,
    /// Make these figures the budgets of the shipped designs
    #[arg(long)]
    record: bool,
}

struct Subject<'a> {
    design: &'a Design,
    unit: Option<&'a Unit>,
}

impl Subject<'_> {
    fn name(&self) -> String {
        match self.unit {
            Some(unit) => format!("{}/{}", self.design.name, unit.name),
            None => self.design.name.clone(),
        }
    }

    fn estimate(&self) -> Result<Estimate> {
        notice(format!("Synthesising {}", self.name()));
        if let Some(unit) = self.unit {
            let circuit = soc::elaborate_unit(unit, soc::BUILT_IN)?;
            return yosys::estimate(circuit.name(), &[("unit.v", &circuit.verilog())]);
        }
        let files = export::files(self.design, &simulator::elaborate(self.design)?);
        let verilog = files.iter().filter(|(name, _)| name.ends_with(".v"));
        let verilog: Vec<_> = verilog.map(|(name, text)| (*name, text.as_str())).collect();
        yosys::estimate(export::TOP_MODULE, &verilog)
    }
}

impl Synth {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let designs: Vec<_> = match &self.design[..] {
            [] => Design::all_shipped().collect(),
            named => {
                named.iter().map(|it| designs::load(it)).collect::<Result<_>>().or_bad_input()?
            }
        };
        let mut subjects = Vec::new();
        for design in &designs {
            subjects.push(Subject { design, unit: None });
            let is_like = |a: &Unit, b: &Unit| (a.kernel, &a.settings) == (b.kernel, &b.settings);
            // A design of one unit is little more than that unit.
            let apart = !self.whole_only && design.units.len() > 1;
            let kinds = design.units.chunk_by(is_like).filter(|_| apart);
            subjects.extend(kinds.map(|units| Subject { design, unit: units.first() }));
        }
        let estimates = subjects.par_iter().with_max_len(1).map(Subject::estimate);
        let estimates = estimates.collect::<Result<Vec<_>>>().or_failed()?;

        let mut budgets = Budgets::load(self.record).or_failed()?;
        let mut json = Map::new();
        for (subject, estimate) in subjects.iter().zip(&estimates) {
            let is_shipped = Design::shipped(&subject.design.name).as_ref() == Some(subject.design);
            let (subject, mut entry) =
                (subject.name(), json!({ "worst_path": estimate.worst_path }));
            for (name, value) in figures(estimate) {
                entry[name] = json!(value);
                let limits = CAPACITY.iter().chain(LIMITS.iter().filter(|_| is_shipped));
                for &(_, limit) in limits.filter(|(limited, _)| *limited == name) {
                    budgets.require(
                        value <= limit,
                        format!("{subject}: {name} is {value}, over the limit of {limit}"),
                    );
                }
                if is_shipped {
                    budgets.hold(&subject, name, value, SLACK_PERCENT);
                }
            }
            json.insert(subject, entry);
        }
        Ok(Outcome {
            text: text(&subjects, &estimates),
            json: json!({ "estimated": json }),
            failed_check: budgets.close().or_failed()?,
        })
    }
}

fn figures(estimate: &Estimate) -> [(&'static str, u64); 5] {
    let &Estimate { luts, flip_flops, dsps, bram18s, delay_ps, .. } = estimate;
    [("lut", luts), ("ff", flip_flops), ("dsp", dsps), ("bram18", bram18s), ("delay_ps", delay_ps)]
}

fn text(subjects: &[Subject], estimates: &[Estimate]) -> String {
    let results = || subjects.iter().map(Subject::name).zip(estimates);
    let rows = results().map(|(name, estimate)| {
        [
            name,
            estimate.luts.to_string(),
            estimate.flip_flops.to_string(),
            estimate.dsps.to_string(),
            (estimate.bram18s as f64 / 2.0).to_string(),
            format!("{:.2} ns", estimate.delay_ps as f64 / 1000.0),
        ]
    });
    let heading = ["estimated by Yosys", "LUT", "FF", "DSP", "BRAM36", "logic delay"];
    let paths = results().map(|(name, estimate)| {
        format!("\nWorst path of {name}:\n    {}\n", estimate.worst_path.join("\n  → "))
    });
    table(heading, &rows.collect::<Vec<_>>()) + &paths.collect::<String>()
}
