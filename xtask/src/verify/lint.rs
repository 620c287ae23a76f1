//! Verilator's lint on the exported files, and ruff and mypy on the test bench.

use anyhow::Result;
use ferrogate::flow::verify;
use ferrogate_spec::design::Design;
use xshell::cmd;

use super::{Check, cocotb};
use crate::{cache, tools};

pub fn checks(designs: Vec<Design>) -> Vec<Check> {
    let designs = designs.into_iter().map(|design| Check::of_design(design, verify::lint));
    designs.chain([Check::new("python", python)]).collect()
}

fn python() -> Result<String> {
    let shell = tools::shell(&["ruff", "mypy"])?;
    cache::folder("lint", cocotb::BENCH, |folder| {
        shell.change_dir(folder);
        tools::run(cmd!(shell, "ruff check --no-cache"))?;
        tools::run(cmd!(shell, "ruff format --no-cache --diff"))?;
        tools::run(cmd!(shell, "mypy --cache-dir /dev/null ."))
    })?;
    Ok("ruff check, ruff format and mypy".into())
}
