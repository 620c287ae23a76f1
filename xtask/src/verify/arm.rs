//! Tests that are built for the board's 32-bit CPU, and run under qemu-arm.

use anyhow::Result;
use ferrogate_flow::board_tools;

use super::Check;
use crate::tools::passed_tests;

const PACKAGES: [&str; 3] = ["ferrogate-driver", "ferrogate-kernels", "ferrogate-runtime"];

pub fn checks() -> Vec<Check> {
    vec![Check::new("tests", tests)]
}

fn tests() -> Result<String> {
    board_tools::shell(&["qemu-arm"])?;
    let packages = PACKAGES.into_iter().flat_map(|package| ["--package", package]);
    let printed =
        board_tools::cross("test", &packages.chain(["--tests"]).collect::<Vec<_>>())?.printed;
    let passed = passed_tests(&printed)?;
    Ok(format!("{passed} tests of the driver, kernels and runtime on an emulated Cortex-A9"))
}
