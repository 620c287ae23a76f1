//! `cargo xtask bench`: our figures beside the peers' and the limits.

mod cedr;
mod kernels;
mod memory;
mod plans;
mod roofline;
mod runtime;
mod simulators;

use std::path::PathBuf;

use anyhow::Result;
use ferrogate::{Classify, Failure, Outcome, designs, notice, table};
use ferrogate_trace::{median, percent};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::kernels::{CASES, Case, Score};
use self::memory::Shares;
use self::simulators::{Heat, Race};
use crate::budgets::Budgets;
use crate::tools::repository;

const LEAST_MISALIGNED_SHARE: f64 = 0.9;
const LEAST_CONTENDED_SHARE: f64 = 0.25;
const LEAST_READ_CHANNEL_LOAD: f64 = 0.85;

/// Cycle counts against peers, limits and recorded budgets; the simulator against Verilator
#[derive(clap::Args)]
pub struct Bench {
    /// Leave out what is timed on this machine; the rest needs no outside tool
    #[arg(long)]
    cycles_only: bool,
    /// Make these cycle counts the budgets, and redraw docs/roofline.svg
    #[arg(long)]
    record: bool,
    /// Seed of the workloads on which the scheduling policies are compared
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Instead, race the daemon against this build of CEDR; docs/cedr.md says what it must hold
    #[arg(long, value_name = "DIR", conflicts_with_all = ["cycles_only", "record", "seed"])]
    cedr: Option<PathBuf>,
}

/// One table of the report, for people and for scripts.
struct Section {
    key: &'static str,
    text: String,
    rows: Vec<Value>,
}

impl Bench {
    pub fn execute(self) -> Result<Outcome, Failure> {
        self.report().or_failed()
    }

    fn report(self) -> Result<Outcome> {
        let mut budgets = Budgets::load(self.record)?;
        let sections = match &self.cedr {
            Some(build) => vec![cedr::section(build, &mut budgets)?],
            None => self.sections(&mut budgets)?,
        };
        let text: Vec<_> = sections.iter().map(|section| section.text.as_str()).collect();
        Ok(Outcome {
            text: text.join("\n"),
            json: sections.iter().map(|section| (section.key, section.rows.clone())).collect(),
            failed_check: budgets.close()?,
        })
    }

    fn sections(&self, budgets: &mut Budgets) -> Result<Vec<Section>> {
        notice("Simulating the kernels");
        let (scores, shares) = rayon::join(
            || CASES.par_iter().map(Case::run).collect::<Result<Vec<_>>>(),
            || memory::measure(&designs::load(designs::DEFAULT.as_ref())?),
        );
        let scores = scores?;
        if self.record {
            roofline::draw(&scores, &repository().join("docs/roofline.svg"))?;
        }
        let mut sections =
            vec![kernel_section(&scores, budgets), memory_section(&shares?, budgets)];
        notice("Comparing the scheduling policies");
        sections.push(runtime::scheduling_section(self.seed, budgets)?);
        if !self.cycles_only {
            sections.push(runtime::overhead_section()?);
            sections.push(runtime::sweep_section(budgets)?);
            sections.push(plans::section(self.seed)?);
            sections.push(simulator_section(&simulators::race()?));
        }
        Ok(sections)
    }
}

fn kernel_section(scores: &[Score], budgets: &mut Budgets) -> Section {
    let row = |&Score { case, ref measurement, counted_in }: &Score| {
        let limit = case.limit;
        let (name, cycles, rate, (peer, peer_rate)) =
            (case.name(), measurement.cycles, measurement.per_cycle, case.peer);
        let stalls =
            [measurement.counters.load_stall_cycles, measurement.counters.store_stall_cycles];
        budgets.hold("cycles", &name, cycles, 0);
        budgets.require(
            rate >= case.must,
            format!("{name}: {rate:.3} per clock is under {:.3}", case.must),
        );
        let json = json!({
            "case": name, "timing": "simulated", "cycles": cycles, "per_clock": rate, "counted_in": counted_in,
            "peer": peer, "peer_per_clock": peer_rate, "limit_per_clock": limit,
            "load_stall_cycles": stalls[0], "store_stall_cycles": stalls[1],
        });
        let cells = [
            name,
            cycles.to_string(),
            format!("{rate:.3} {counted_in}"),
            format!("{peer_rate:.2} {peer}"),
            format!("{:.2}×", rate / peer_rate),
            format!("{} of {limit}", percent(rate / limit)),
            stalls.map(|stalled| percent(f64::from(stalled) / cycles as f64)).join(", "),
        ];
        (cells, json)
    };
    let (cells, rows): (Vec<_>, _) = scores.iter().map(row).unzip();
    let heading = [
        "simulated, typical memory",
        "cycles",
        "per clock",
        "peer",
        "ratio",
        "limit",
        "load, store stalls",
    ];
    Section { key: "kernels", text: table(heading, &cells), rows }
}

fn memory_section(shares: &[Shares], budgets: &mut Budgets) -> Section {
    let row = |&Shares { ref unit, misaligned, contended, read_channels }: &Shares| {
        let mut json = json!({ "unit": unit, "timing": "simulated" });
        for (name, share, least) in [
            ("misaligned", misaligned, LEAST_MISALIGNED_SHARE),
            ("contended", contended, LEAST_CONTENDED_SHARE),
            ("read_channels", read_channels, LEAST_READ_CHANNEL_LOAD),
        ] {
            json[name] = json!(share);
            budgets.require(share >= least, format!("{unit}: {name} is {share:.3}, under {least}"));
        }
        ([unit.clone(), percent(misaligned), percent(contended), percent(read_channels)], json)
    };
    let (cells, rows): (Vec<_>, _) = shares.iter().map(row).unzip();
    let heading =
        ["simulated share of solo rate", "misaligned", "all units at once", "read channels busy"];
    Section { key: "memory", text: table(heading, &cells), rows }
}

fn simulator_section(Race { start_up, heats }: &Race) -> Section {
    let row = |&Heat { command, ours, verilator }: &Heat| {
        let json = json!({
            "case": command, "timing": "measured", "start_up_seconds": start_up,
            "cycles_per_second": ours, "verilator_cycles_per_second": verilator,
        });
        let ratio = format!("{:.2}×", ours / verilator);
        ([command.into(), format!("{ours:.0}"), format!("{verilator:.0}"), ratio], json)
    };
    let (cells, rows): (Vec<_>, _) = heats.iter().map(row).unzip();
    let heading = ["measured cycles per second", "ferrogate", "Verilator -O3", "ratio"];
    let text = table(heading, &cells) + &format!("Ready to simulate in {start_up:.2} s\n");
    Section { key: "simulators", text, rows }
}
