//! The same jobs through the same driver, on our engine and on Verilator.

use anyhow::{Result, ensure};
use ferrogate::flow::verify::{compare, same_jobs};
use ferrogate::simulator;
use ferrogate_hw::export;
use ferrogate_spec::design::Design;
use regex_lite::Regex;

use super::{Check, small};

pub fn checks(designs: Vec<Design>) -> Result<Vec<Check>> {
    let mut checks = Vec::from_iter(designs.into_iter().map(|it| Check::of_design(it, same_jobs)));
    checks.push(Check::of_design(small::together()?, scrambled));
    Ok(checks)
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
}
