//! The subcommands.

mod report;
mod run;
#[cfg(feature = "sim")]
mod sim;
mod sweep;
#[cfg(feature = "sim")]
mod verilog;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use ferrogate_spec::design::Design;

use crate::{Classify, Failure, Outcome, designs};

/// A subcommand of `ferrogate`.
#[derive(Subcommand)]
pub enum Command {
    /// Simulate accelerators cycle by cycle, and compare them with their golden models
    #[cfg(feature = "sim")]
    Sim(sim::Sim),
    /// Write a design's Verilog, constraints, Vivado script and device-tree overlay
    #[cfg(feature = "sim")]
    Verilog(verilog::Verilog),
    /// Run applications, with their tasks scheduled across CPUs and accelerators
    Run(run::Run),
    /// Chart a run from its logs, as a web page and an SVG
    Report(report::Report),
    /// Run every combination of unit counts, schedulers and arrival rates in a file
    Sweep(sweep::Sweep),
}

impl Command {
    /// Does what it says.
    pub fn execute(self) -> Result<Outcome, Failure> {
        match self {
            #[cfg(feature = "sim")]
            Self::Sim(sim) => sim.execute(),
            #[cfg(feature = "sim")]
            Self::Verilog(verilog) => verilog.execute(),
            Self::Run(run) => run.execute(),
            Self::Report(report) => report.execute(),
            Self::Sweep(sweep) => sweep.execute(),
        }
    }
}

#[derive(Args)]
struct DesignOption {
    /// A shipped design's name, or a design file's path
    #[arg(long, default_value = designs::DEFAULT)]
    design: PathBuf,
}

impl DesignOption {
    fn load(&self) -> Result<Design, Failure> {
        designs::load(&self.design).or_bad_input()
    }
}
