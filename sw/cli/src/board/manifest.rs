//! Gets a design back from the manifest that was exported with it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ferrogate_driver::linux::Bitstream;
use ferrogate_files::{MAX_SETTINGS_MIB, read_text};
use ferrogate_spec::design::Design;
use serde::Deserialize;
use toml::{Table, Value};

use crate::registry;

/// Its name beside a bitstream.
pub const FILE: &str = "manifest.json";
/// Four times what the ZedBoard's FPGA takes.
const MAX_BITSTREAM_MIB: u64 = 16;

#[derive(Deserialize)]
struct Manifest {
    design: String,
    design_hash: String,
    clock_mhz: u32,
    units: Vec<Unit>,
}

#[derive(Deserialize)]
struct Unit {
    kernel: String,
    parameters: Table,
    ports: Value,
}

/// The design that the manifest at `path` describes.
pub fn read(path: &Path) -> Result<Design> {
    parse(&read_text(path, MAX_SETTINGS_MIB)?)
        .with_context(|| format!("cannot use {}", path.display()))
}

/// The bitstream at `path`, if it was built from `design`.
pub fn bitstream_of(design: &Design, path: &Path) -> Result<Bitstream> {
    let file = ferrogate_files::read(path, MAX_BITSTREAM_MIB)?;
    let read = || {
        let bitstream = Bitstream::parse(&file)?;
        let fix = "build it again with `cargo xtask bitstream`";
        let is_own = bitstream.user_id() == Some(design.hash());
        ensure!(is_own, "it was not built from design `{}`; {fix}", design.name);
        Ok(bitstream)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

/// Goes by way of a design file, so that all of that file's checks apply.
fn parse(json: &str) -> Result<Design> {
    let Manifest { design, design_hash, clock_mhz, units } = serde_json::from_str(json)?;
    let units = units.into_iter().map(|Unit { kernel, mut parameters, ports }| {
        parameters.extend([("kernel".into(), kernel.into()), ("ports".into(), ports)]);
        parameters
    });
    let units = Value::from(units.collect::<Vec<_>>());
    let text = format!("clock_mhz = {clock_mhz}\nunit = {units}");
    let design = Design::parse(&design, &text, registry::kernels())?;
    ensure!(
        design_hash == format!("{:08x}", design.hash()),
        "it was edited, or is from another version of ferrogate; export the design again"
    );
    Ok(design)
}
