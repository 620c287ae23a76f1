//! From a design to a driver on its simulated board.

use std::fs::File;
use std::io::BufWriter;

use anyhow::{Context, Result};
use ferrogate_driver::Driver;
use ferrogate_hdl::Circuit;
use ferrogate_hw::soc;
use ferrogate_sim::{Board, MemoryModel};
use ferrogate_spec::design::Design;

use crate::registry;

/// The circuit of a design of registered accelerators.
pub fn elaborate(design: &Design) -> Result<Circuit> {
    soc::elaborate(design, registry::accelerators())
        .with_context(|| format!("cannot build design `{}`", design.name))
}

/// A driver on a fresh board.
pub fn open(design: &Design, memory: MemoryModel, seed: u64) -> Result<Driver> {
    Ok(Driver::open(Board::new(design, &elaborate(design)?, memory, seed)?, design)?)
}

/// Dumps the board's signals to `file` while `work` runs. The dump is complete even if it fails.
pub fn record<T>(
    driver: &mut Driver,
    file: File,
    work: impl FnOnce(&mut Driver) -> T,
) -> Result<T> {
    let period_ns = driver.design().clock_period_ns().into();
    board(driver)?.rtl().record(BufWriter::new(file), period_ns)?;
    let outcome = work(driver);
    board(driver)?.rtl().finish_recording()?;
    Ok(outcome)
}

/// The board of a driver that [`open`] gave.
pub fn board(driver: &mut Driver) -> Result<&mut Board> {
    driver.bus().context("this needs a simulated board")
}
