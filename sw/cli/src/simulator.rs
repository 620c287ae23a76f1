//! From a design to a driver on its simulated board.

use std::io::BufWriter;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;
use ferrogate_driver::Driver;
use ferrogate_hdl::Circuit;
use ferrogate_hw::soc;
use ferrogate_sim::{Board, MemoryModel};
use ferrogate_spec::design::Design;

use crate::{progress, registry};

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
    file: AtomicWriteFile,
    work: impl FnOnce(&mut Driver) -> T,
) -> Result<T> {
    let period_ns = driver.design().clock_period_ns().into();
    board(driver)?.rtl().record(BufWriter::new(file.as_file().try_clone()?), period_ns)?;
    let outcome = work(driver);
    board(driver)?.rtl().finish_recording()?;
    file.commit()?;
    Ok(outcome)
}

/// Shows the board's cycles on a terminal while `work` runs.
pub fn watch<T>(driver: &mut Driver, work: impl FnOnce(&mut Driver) -> T) -> Result<T> {
    let cycle = board(driver)?.watch_cycle();
    Ok(progress::counting("cycles simulated", cycle, || work(driver)))
}

/// The board of a driver that [`open`] gave.
pub fn board(driver: &mut Driver) -> Result<&mut Board> {
    driver.bus().context("this needs a simulated board")
}
