//! The same jobs through the same driver, on our engine and on Verilator.

use anyhow::{Context, Result, ensure};
use ferrogate::exercise::Trial;
use ferrogate::{registry, simulator};
use ferrogate_driver::{Counters, Driver};
use ferrogate_hdl::Circuit;
use ferrogate_hw::export;
use ferrogate_sim::{Board, MemoryModel};
use ferrogate_spec::design::Design;
use regex_lite::Regex;

use super::{Check, small};
use crate::verilator::{Build, Verilated};

/// It stalls every channel at random, which reaches the most logic.
const MEMORY: MemoryModel = MemoryModel::Hostile;
const MEMORY_SEED: u64 = 1;

pub fn checks(designs: Vec<Design>) -> Result<Vec<Check>> {
    let mut checks = Vec::from_iter(designs.into_iter().map(|it| Check::of_design(it, exported)));
    checks.push(Check::of_design(small::together()?, scrambled));
    Ok(checks)
}

fn exported(design: &Design) -> Result<String> {
    let circuit = simulator::elaborate(design)?;
    compare(design, &circuit, &export::core_verilog(design, &circuit), &[1])
}

/// Shows that the reset alone is enough, as it must be for any reset but the first.
fn scrambled(design: &Design) -> Result<String> {
    let circuit = simulator::elaborate(design)?;
    let verilog = without_initial_values(&export::core_verilog(design, &circuit))?;
    let covered = compare(design, &circuit, &verilog, &[1, 2, 3])?;
    Ok(format!("{covered}, from 3 random states of every register and RAM"))
}

/// Only ROMs keep their contents.
fn without_initial_values(verilog: &str) -> Result<String> {
    let mut verilog = verilog.to_owned();
    for (pattern, kept) in [(r"(?m)^( *reg .*) = .*;$", "$1;"), (r"(?m)^ *initial for .*$", "")] {
        let pattern = Regex::new(pattern)?;
        ensure!(pattern.is_match(&verilog), "no initial value is printed as `{pattern}` any more");
        verilog = pattern.replace_all(&verilog, kept).into_owned();
    }
    Ok(verilog)
}

/// Holds `verilog` to the golden models, and to `circuit` byte for byte and cycle for cycle. It
/// starts once for each of `seeds`, with all that has no initial value at random.
pub fn compare(design: &Design, circuit: &Circuit, verilog: &str, seeds: &[u16]) -> Result<String> {
    let mut trials = Vec::new();
    for unit in &design.units {
        for request in registry::exercise(unit.kernel.name)?.corners(unit) {
            trials.push(registry::trial(unit, design, request)?);
        }
    }
    let mut ours = Driver::open(Board::new(design, circuit, MEMORY, MEMORY_SEED)?, design)?;
    let expected = trials.iter().map(|trial| Footprint::of(trial, &mut ours));
    let expected = expected.collect::<Result<Vec<_>>>().context("on our simulator")?;

    let core = Verilated::compile(circuit, verilog, Build::Quick)?;
    for &seed in seeds {
        let board = Board::around(core.start(seed)?, design, MEMORY, MEMORY_SEED)?;
        let mut theirs = Driver::open(board, design)?;
        for (trial, expected) in trials.iter().zip(&expected) {
            let actual = Footprint::of(trial, &mut theirs).and_then(|it| it.must_be(expected));
            actual.with_context(|| format!("{} on Verilator, seed {seed}", describe(trial)))?;
        }
    }
    let cycles: u64 = expected.iter().map(|it| it.cycles).sum();
    Ok(format!("{} jobs and {cycles} cycles alike", trials.len()))
}

/// All that the driver can see of a right result.
#[derive(Clone)]
struct Footprint {
    bytes: Vec<u8>,
    cycles: u64,
    counters: Counters,
}

impl Footprint {
    fn of(trial: &Trial, driver: &mut Driver) -> Result<Self> {
        let measurement = trial.run(driver)?;
        measurement.verdict?;
        let mut bytes = Vec::new();
        measurement.output.save(&mut bytes)?;
        Ok(Self { bytes, cycles: measurement.cycles, counters: measurement.counters })
    }

    fn must_be(&self, ours: &Self) -> Result<()> {
        ensure!(self.bytes == ours.bytes, "the result's bytes are not our simulator's");
        ensure!(self.cycles == ours.cycles, "{} cycles against our {}", self.cycles, ours.cycles);
        ensure!(self.counters == ours.counters, "{:?} against {:?}", self.counters, ours.counters);
        Ok(())
    }
}

fn describe(Trial { workload, .. }: &Trial) -> String {
    format!("{} ({})", workload.unit.name, workload.description)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_roms_keep_their_initial_values() {
        let verilog = "  reg  [3:0] q = 4'd0;\n  initial for (i = 0; i < 2; i = i + 1) a[i] = 0;\n  \
                       initial begin\n    rom[0] = 1;\n  end\n";
        let expected = "  reg  [3:0] q;\n\n  initial begin\n    rom[0] = 1;\n  end\n";
        assert_eq!(without_initial_values(verilog).unwrap(), expected);
        assert!(without_initial_values("wire w = 0;").is_err());
    }

    #[test]
    fn one_byte_cycle_or_count_of_difference_fails() {
        let ours = Footprint { bytes: vec![1], cycles: 9, counters: Counters::default() };
        assert!(ours.must_be(&ours).is_ok());
        let counters = Counters { bytes_read: 8, ..ours.counters };
        for theirs in [
            Footprint { bytes: vec![2], ..ours.clone() },
            Footprint { cycles: 10, ..ours.clone() },
            Footprint { counters, ..ours.clone() },
        ] {
            assert!(theirs.must_be(&ours).is_err());
        }
    }
}
