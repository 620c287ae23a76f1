//! The real board, and what `load` and `selftest` leave on it for later commands.

pub mod calibration;
pub mod manifest;

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ferrogate_driver::Driver;
use ferrogate_driver::linux::{LinuxBus, System};
use ferrogate_spec::design::Design;

/// The bitstream in a folder for `load`.
pub const BITSTREAM: &str = "ferrogate.bit";
/// The compiled overlay there.
pub const OVERLAY: &str = "ferrogate.dtbo";

/// This machine. `FERROGATE_ROOT` moves its `/`, for a container or a test.
pub fn system() -> System {
    System::at(env::var_os("FERROGATE_ROOT").unwrap_or("/".into()))
}

/// A driver on the FPGA, which must hold `design`.
pub fn open(design: &Design) -> Result<Driver> {
    Ok(Driver::open(LinuxBus::open(&system(), design)?, design)?)
}

/// The bus of a driver that [`open`] gave.
pub fn bus(driver: &mut Driver) -> Result<&mut LinuxBus> {
    driver.bus().context("this needs a real board")
}

/// The design that `load` last put in the FPGA, if it ever ran here.
pub fn loaded_design() -> Result<Option<Design>> {
    let path = saved(manifest::FILE);
    path.exists().then(|| manifest::read(&path)).transpose()
}

/// Where a file is kept from one command to the next.
pub fn saved(name: &str) -> PathBuf {
    system().path("var/lib/ferrogate").join(name)
}

/// Replaces the file that [`saved`] names.
pub fn save(name: &str, contents: &[u8]) -> Result<()> {
    let path = saved(name);
    crate::output::make_folder(path.parent().unwrap_or(Path::new("/")))?;
    crate::output::write(&path, |file| file.write_all(contents))
}
