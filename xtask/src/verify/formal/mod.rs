//! Proofs of the blocks that every job passes through.
//!
//! Yosys turns a block and its properties into a circuit, and its ABC searches that for a failure.
//! `yosys-smtbmc` replays any failure on Z3, which names the property and writes a waveform.

mod harness;
mod proofs;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ferrogate_hdl::Circuit;
use xshell::{Shell, cmd};

use self::proofs::{Bug, PROOFS, Proof, Reach};
use super::Check;
use crate::{cache, tools};

const RULES: &str = include_str!("../../../verify/formal/rules.sv");
/// The properties that failed, one a line.
const FAILURES: &str = "failures.txt";
/// A search that takes this long has failed to decide.
const PROOF_TIMEOUT_SECONDS: u32 = 600;
/// Every planted bug shows within this many cycles.
const DEEPEST_BUG: u32 = 48;

pub fn checks() -> Vec<Check> {
    PROOFS.iter().map(|proof| Check::new(proof.name, || prove(proof))).collect()
}

fn prove(proof: &Proof) -> Result<String> {
    let circuit = Circuit::elaborate(harness::BLOCK, &*(proof.block)())?;
    let (failures, folder) = search(proof, &circuit, None)?;
    let waveform = folder.join("trace.vcd");
    ensure!(failures.is_empty(), "{} fails; see {}", failures.trim(), waveform.display());

    for bug @ Bug { wire, stuck_at, breaks } in proof.bugs {
        let (failures, _) = search(proof, &circuit, Some(bug))?;
        ensure!(failures.contains(breaks), "`{breaks}` misses `{wire}` stuck at {stuck_at}");
    }
    let reach = match proof.reach {
        Reach::Unbounded => "unbounded".into(),
        Reach::Cycles(cycles) => format!("{cycles} cycles deep"),
    };
    Ok(format!("{}; {reach}; planted bugs caught: {}", proof.claim, proof.bugs.len()))
}

/// The properties that can be made to fail, and the folder with the evidence.
fn search(proof: &Proof, circuit: &Circuit, bug: Option<&Bug>) -> Result<(String, PathBuf)> {
    let shell = tools::shell(&["yosys", "yosys-abc", "yosys-smtbmc", "z3"])?;
    let reach = match (proof.reach, bug) {
        (Reach::Unbounded, Some(_)) => Reach::Cycles(DEEPEST_BUG),
        (reach, _) => reach,
    };
    let engine = match reach {
        Reach::Unbounded => format!("pdr -t -T {PROOF_TIMEOUT_SECONDS}"),
        Reach::Cycles(cycles) => format!("bmc3 -g -F {cycles} -T {PROOF_TIMEOUT_SECONDS}"),
    };
    let search = format!(
        "read_aiger model.aig; fold; strash; scleanup; dc2; {engine}; write_cex -a trace.aiw"
    );
    let (block, harness) = (circuit.verilog(), harness::verilog(circuit, proof.properties));
    let inputs = [
        ("block.v", block.as_str()),
        ("rules.sv", RULES),
        ("proof.sv", &harness),
        ("model.ys", &model_script(bug)),
        ("search.abc", &search),
    ];
    let folder = cache::folder("formal", &inputs, |folder| {
        shell.change_dir(folder);
        tools::run(cmd!(shell, "yosys -q model.ys"))?;
        let log = tools::read(cmd!(shell, "yosys-abc -f search.abc"))?;
        let failures = if holds(&log, reach)? { String::new() } else { replay(&shell, folder)? };
        Ok(fs::write(folder.join(FAILURES), failures)?)
    })?;
    Ok((fs::read_to_string(folder.join(FAILURES))?, folder))
}

/// With a bug, only the property that must notice it is kept.
fn model_script(bug: Option<&Bug>) -> String {
    let plant = bug.map(|Bug { wire, stuck_at, breaks }| {
        format!(
            "connect -nomap -set dut.{wire} {stuck_at}; chformal -assert -remove c:*{breaks} %n"
        )
    });
    format!(
        "read_verilog -sv -formal block.v rules.sv proof.sv
        hierarchy -check -top proof
        proc -noopt
        flatten
        hierarchy -top proof
        {}
        check -assert
        prep -top proof
        memory_map
        async2sync
        formalff -clk2ff
        setundef -zero
        opt -fast -keepdc
        dffunmap
        write_smt2 -wires model.smt2
        techmap
        opt -fast -keepdc -noff
        aigmap
        opt_clean
        write_aiger -I -B -zinit -no-startoffset -map model.aim model.aig
        ",
        plant.unwrap_or_default()
    )
}

/// Reads ABC's verdict. Anything short of a full proof or a failure is an error.
fn holds(log: &str, reach: Reach) -> Result<bool> {
    let success = match reach {
        Reach::Unbounded => "Property proved".into(),
        Reach::Cycles(cycles) => format!("No output asserted in {cycles} frames"),
    };
    match (log.contains(&success), log.contains("was asserted in frame")) {
        (false, false) => bail!("ABC did not decide: {log}"),
        (_, failed) => Ok(!failed),
    }
}

fn replay(shell: &Shell, folder: &Path) -> Result<String> {
    let replay =
        cmd!(shell, "yosys-smtbmc -s z3 --unroll --noincr --noprogress --dump-vcd trace.vcd");
    let replay = replay.args(["--aig", "model.aim:trace.aiw", "--aig-noheader", "model.smt2"]);
    let log = replay.quiet().ignore_status().read()?;
    let failures =
        log.lines().filter_map(|line| Some(line.split_once("Assert failed in proof: ")?.1));
    let failures: Vec<_> = failures.collect();
    let context = || format!("Z3 does not confirm the failure in {}: {log}", folder.display());
    (!failures.is_empty()).then(|| failures.join("\n")).with_context(context)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_that_stops_early_proves_nothing() {
        let log = "No output asserted in 9 frames. Resource limit reached (timeout).";
        assert!(holds(log, Reach::Cycles(9)).unwrap());
        assert!(holds(log, Reach::Cycles(12)).is_err());
        assert!(holds(log, Reach::Unbounded).is_err());
        assert!(!holds("Output 0 of miter was asserted in frame 3.", Reach::Unbounded).unwrap());
    }
}
