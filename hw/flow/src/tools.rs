//! The outside tools, as `install-tools.sh` leaves them.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell};

use crate::cache;

/// Yosys's synthesis of `top` for the XC7Z020. The netlist that is verified is the one estimated.
pub fn synth_xilinx(top: &str) -> String {
    format!("synth_xilinx -family xc7 -top {top} -flatten -abc9 -noiopad -noclkbuf")
}

/// The root of the checkout that this was built from.
pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// Where the tools are installed.
pub fn prefix() -> Result<PathBuf> {
    Ok(cache::root()?.join("tools"))
}

/// A shell that finds the pinned tools first, or an error if any of `programs` is missing.
pub fn shell(programs: &[&str]) -> Result<Shell> {
    let bin = prefix()?.join("bin");
    for program in programs {
        ensure!(
            bin.join(program).exists(),
            "`{program}` is not installed; run xtask/install-tools.sh in ferrogate's checkout"
        );
    }
    let shell = Shell::new()?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    shell.set_var("PATH", env::join_paths([bin].into_iter().chain(env::split_paths(&inherited)))?);
    Ok(shell)
}

/// Runs `command` silently, and gives what it printed. If it fails, so does the error.
pub fn read(command: Cmd) -> Result<String> {
    let command = command.quiet().ignore_status();
    let output = command.output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "`{command}` failed:\n{stdout}{stderr}");
    Ok(stdout.into_owned())
}

/// Like [`read`], for a command that leaves its results in files.
pub fn run(command: Cmd) -> Result<()> {
    read(command).map(drop)
}

/// The number of tests that passed, from what `cargo test` printed. Running none is an error.
pub fn passed_tests(printed: &str) -> Result<usize> {
    let passed = printed.lines().filter(|line| line.ends_with("... ok")).count();
    ensure!(passed > 0, "no test ran:\n{printed}");
    Ok(passed)
}
