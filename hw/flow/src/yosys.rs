//! Area and logic delay from Yosys.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use xshell::cmd;

use crate::{cache, tools};

/// What a design takes of a 7-series FPGA, as Yosys estimates it.
#[derive(Debug, Default, PartialEq)]
pub struct Estimate {
    /// LUTs, whether they hold logic, an inverter, RAM or a shift register.
    pub luts: u64,
    /// Flip-flops.
    pub flip_flops: u64,
    /// DSP slices.
    pub dsps: u64,
    /// Halves of a 36-kilobit block.
    pub bram18s: u64,
    /// The longest path through cells, with no routing.
    pub delay_ps: u64,
    /// The named signals on that path, from its start.
    pub worst_path: Vec<String>,
}

/// Synthesises `top` from Verilog `files`, or finds the result in the cache.
pub fn estimate(top: &str, files: &[(&str, &str)]) -> Result<Estimate> {
    let shell = tools::shell(&["yosys"])?;
    let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
    let synthesis = tools::synth_xilinx(top);
    // `sta` follows paths only from primary inputs, so the PS7's outputs are made into some.
    let script = format!(
        "read_verilog {names}
        {synthesis}
        delete t:PS7 t:BUFG t:$scopeinfo
        tee -o area.json stat -json
        setundef -undriven -expose {top}
        read_verilog -lib -specify -overwrite +/xilinx/cells_sim.v
        tee -o delay.txt sta
        ",
        names = names.join(" ")
    );
    let folder = cache::folder("synth", &[files, &[("synth.ys", &script)]].concat(), |folder| {
        shell.change_dir(folder);
        tools::run(cmd!(shell, "yosys -qq synth.ys"))
    })?;
    parse(
        &fs::read_to_string(folder.join("area.json"))?,
        &fs::read_to_string(folder.join("delay.txt"))?,
    )
}

fn parse(area: &str, delay: &str) -> Result<Estimate> {
    #[derive(Deserialize)]
    struct Statistics {
        design: Cells,
    }
    #[derive(Deserialize)]
    struct Cells {
        num_cells_by_type: BTreeMap<String, u64>,
    }

    let mut estimate = Estimate::default();
    let json = &area[area.find('{').context("Yosys printed no statistics")?..];
    for (cell, count) in serde_json::from_str::<Statistics>(json)?.design.num_cells_by_type {
        match cell.as_str() {
            "INV" | "LUT1" | "LUT2" | "LUT3" | "LUT4" | "LUT5" | "LUT6" => estimate.luts += count,
            "SRL16E" | "SRLC32E" | "RAM32X1S" | "RAM64X1S" => estimate.luts += count,
            "RAM32X1D" | "RAM64X1D" | "RAM128X1S" => estimate.luts += 2 * count,
            "RAM32M" | "RAM64M" | "RAM128X1D" | "RAM256X1S" => estimate.luts += 4 * count,
            "FDRE" | "FDSE" => estimate.flip_flops += count,
            "DSP48E1" => estimate.dsps += count,
            "RAMB18E1" => estimate.bram18s += count,
            "RAMB36E1" => estimate.bram18s += 2 * count,
            "CARRY4" | "MUXF7" | "MUXF8" => {}
            _ => bail!("Yosys used the cell {cell}, whose cost is not known here"),
        }
    }

    let mut lines = delay.lines().skip_while(|line| !line.starts_with("Latest arrival time"));
    let heading = lines.next().context("Yosys found no timing path")?;
    estimate.delay_ps =
        heading.trim_end_matches(':').rsplit(' ').next().unwrap_or(heading).parse()?;
    let nets = lines
        .take_while(|line| !line.starts_with("Arrival histogram"))
        .filter_map(|line| line.trim().strip_prefix('\\'));
    estimate.worst_path = nets.filter_map(|net| net.split(' ').next()).map(String::from).collect();
    estimate.worst_path.reverse();
    estimate.worst_path.dedup();
    Ok(estimate)
}

#[cfg(test)]
mod tests {
    use super::*;

    const DELAY: &str = r"Latest arrival time in 'top' is 2006:
    2006 (<unknown>)
Warning: Critical-path does not terminate in a recognised endpoint.
           \core.sum_d [3]
    1879 $abc$2 (LUT3.I0->O)
           $abc$3
    1700 $abc$4 (LUT2.I0->O)
           \core.line [7]
       0   \core.aclk (<primary input>)
Arrival histogram:";

    fn area(cells: &str) -> String {
        format!(r#"{{"design": {{"num_cells_by_type": {{{cells}}}}}}}"#)
    }

    #[test]
    fn memories_and_inverters_count_as_luts() {
        let cells =
            r#""LUT6": 10, "INV": 1, "RAM32M": 2, "SRL16E": 3, "RAMB36E1": 2, "RAMB18E1": 1"#;
        let worst_path = vec!["core.line".into(), "core.sum_d".into()];
        let expected =
            Estimate { luts: 22, bram18s: 5, delay_ps: 2006, worst_path, ..Default::default() };
        assert_eq!(parse(&area(cells), DELAY).unwrap(), expected);
    }

    #[test]
    fn an_unknown_cell_or_a_missing_path_is_an_error() {
        assert!(parse(&area(r#""LDCE": 1"#), DELAY).is_err());
        assert!(parse(&area(""), "No timing paths found.").is_err());
    }
}
