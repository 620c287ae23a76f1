//! Checks on our own simulator that are too long for `cargo test`.

use anyhow::Result;
use xshell::{Shell, cmd};

use super::Check;
use crate::tools;

const FLOAT_PAIRS: u32 = 10_000_000;

pub fn float() -> Check {
    Check::new("float units", || {
        let tests = hardware_tests(&["float::", "zip::"], "FERROGATE_FLOAT_PAIRS", FLOAT_PAIRS)?;
        Ok(format!("{tests} tests, with {FLOAT_PAIRS} pairs for each unit and ZIP operation"))
    })
}

pub fn soak(jobs: u32) -> Check {
    Check::new("all units", move || {
        hardware_tests(&["soak::"], "FERROGATE_SOAK_JOBS", jobs)?;
        Ok(format!("{jobs} mixed jobs under hostile memory"))
    })
}

/// Runs the tests of `modules` with `variable` set, and counts them.
fn hardware_tests(modules: &[&str], variable: &str, value: u32) -> Result<usize> {
    let (shell, cargo) = (Shell::new()?, env!("CARGO"));
    shell.change_dir(tools::repository());
    shell.set_var(variable, value.to_string());
    let output =
        tools::read(cmd!(shell, "{cargo} test --package ferrogate-hw-tests -- {modules...}"))?;
    tools::passed_tests(&output)
}
