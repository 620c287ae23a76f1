//! Jobs on what Yosys makes of each accelerator for the XC7Z020.

use std::fs;

use anyhow::{Result, ensure};
use ferrogate::flow::verify;
use ferrogate::simulator;
use ferrogate_hw::export;
use ferrogate_spec::design::Design;
use xshell::cmd;

use super::Check;
use crate::{cache, tools};

const BLOCK_RAM: &str = include_str!("../../verify/block_ram.sv");
const CELL_MODELS: &str = "share/yosys/xilinx/cells_sim.v";

/// What synthesis must infer for the check to mean anything, and the cells that show it.
const INFERRED: [(&str, &[&str]); 4] = [
    ("DSP", &["DSP48E1"]),
    ("block RAM", &["block_ram"]),
    ("LUT RAM", &["RAM32M", "RAM64M", "RAM32X1D", "RAM64X1D", "RAM128X1D"]),
    ("shift register", &["SRL16E", "SRLC32E"]),
];

pub fn checks(designs: Vec<Design>) -> Vec<Check> {
    designs.into_iter().map(|design| Check::of_design(design, run)).collect()
}

fn run(design: &Design) -> Result<String> {
    let circuit = simulator::elaborate(design)?;
    let netlist = synthesise(circuit.name(), &export::core_verilog(design, &circuit))?;
    let mut inferred = Vec::new();
    for (kind, cells) in INFERRED {
        let types = netlist.lines().filter_map(|line| line.split_whitespace().next());
        let count = types.filter(|cell| cells.contains(cell)).count();
        ensure!(count > 0, "Yosys inferred no {kind}; try larger parameters");
        inferred.push(format!("{count} {kind}"));
    }
    let cells = fs::read_to_string(tools::prefix()?.join(CELL_MODELS))?;
    let covered = verify::compare(design, &circuit, &[&cells, BLOCK_RAM, &netlist].concat(), &[1])?;
    Ok(format!("{covered} on {} cells", inferred.join(", ")))
}

fn synthesise(top: &str, verilog: &str) -> Result<String> {
    let shell = tools::shell(&["yosys"])?;
    let synthesis = tools::synth_xilinx(top);
    // Split nets spare Verilator false loops through the bits of one vector.
    let script = format!(
        "read_verilog core.v
        {synthesis}
        splitnets
        opt_clean -purge
        setparam -set HALF 1 t:RAMB18E1
        chtype -set block_ram t:RAMB18E1 t:RAMB36E1
        write_verilog -noattr netlist.v
        "
    );
    let folder =
        cache::folder("netlist", &[("core.v", verilog), ("synth.ys", &script)], |folder| {
            shell.change_dir(folder);
            tools::run(cmd!(shell, "yosys -qq synth.ys"))
        })?;
    Ok(fs::read_to_string(folder.join("netlist.v"))?)
}
