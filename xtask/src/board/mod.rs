//! `cargo xtask board`: one folder to copy to the ZedBoard.

pub mod tools;
pub mod vivado;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ferrogate::board::{BITSTREAM, OVERLAY, manifest};
use ferrogate::{Classify, DesignOption, Failure, Outcome, notice, output, simulator};
use ferrogate_hw::export;
use ferrogate_spec::design::Design;
use serde_json::json;
use xshell::cmd;

use crate::tools::{repository, run};

pub const PROGRAM: &str = "ferrogate";
const BUILT: [&str; 6] = [PROGRAM, "cedr", "sub_dag", "kill_daemon", "libdash.so", "libdash.a"];
const HEADER: &str = "dash.h";
const OVERLAY_SOURCE: &str = "ferrogate.dtso";

/// Cross-build the folder to copy to the board: the programs, C library, bitstream, overlay and manifest
#[derive(clap::Args)]
pub struct Board {
    #[command(flatten)]
    design: DesignOption,
    /// The folder to write to [default: bitstreams/NAME/board]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where `cargo xtask bitstream` left its files [default: bitstreams/NAME]
    #[arg(long, value_name = "DIR")]
    bitstream: Option<PathBuf>,
}

impl Board {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let design = self.design.load()?;
        let out = self.out.unwrap_or_else(|| folder_of(&design).join("board"));
        let is_required = self.bitstream.is_some();
        let bitstream = self.bitstream.unwrap_or_else(|| folder_of(&design)).join(BITSTREAM);
        let bitstream = (is_required || bitstream.exists()).then_some(bitstream.as_path());
        bitstream.map(|path| manifest::bitstream_of(&design, path)).transpose().or_bad_input()?;
        output::make_folder(&out).or_bad_input()?;

        notice("Building for the board");
        let files = bundle(&design, bitstream, &out).or_failed()?;
        if bitstream.is_none() {
            notice("note: there is no bitstream yet; run `cargo xtask bitstream`, then this again");
        }
        Ok(listing(&design, &out, &files))
    }
}

/// Fills `out`, and names the files.
pub fn bundle(design: &Design, bitstream: Option<&Path>, out: &Path) -> Result<Vec<&'static str>> {
    let mut files =
        write_exports(design, out, |name| [manifest::FILE, OVERLAY_SOURCE].contains(&name))?;
    let packages = ["-pferrogate", "-pferrogate-dash", "--no-default-features", "--features=fleet"];
    let built = tools::cross("zigbuild", &packages)?.folder;
    BUILT.iter().try_for_each(|name| copy(&built.join(name), &out.join(name)))?;
    copy(&repository().join("sw/dash/include").join(HEADER), &out.join(HEADER))?;
    files.extend(BUILT.into_iter().chain([HEADER]));
    if let Some(bitstream) = bitstream {
        files.push(BITSTREAM);
        // Read first, since it may be the same file.
        let bytes = fs::read(bitstream)?;
        output::write(&out.join(BITSTREAM), |file| file.write_all(&bytes))?;
    }
    Ok(files)
}

/// Writes the design's exported files that are `wanted`, and its compiled overlay. Names them.
pub fn write_exports(
    design: &Design,
    out: &Path,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<&'static str>> {
    let shell = tools::shell(&["dtc"])?;
    let mut files = export::files(design, &simulator::elaborate(design)?);
    files.retain(|(name, _)| wanted(name));
    for (name, text) in &files {
        output::write(&out.join(name), |file| file.write_all(text.as_bytes()))?;
    }
    shell.change_dir(out);
    run(cmd!(shell, "dtc -@ -I dts -O dtb -o {OVERLAY} {OVERLAY_SOURCE}"))?;
    Ok(files.iter().map(|(name, _)| *name).chain([OVERLAY]).collect())
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let cannot = || format!("cannot copy {} to {}", from.display(), to.display());
    fs::copy(from, to).map(drop).with_context(cannot)
}

fn folder_of(design: &Design) -> PathBuf {
    Path::new("bitstreams").join(&design.name)
}

fn listing(design: &Design, out: &Path, files: &[&str]) -> Outcome {
    let text = files.iter().map(|name| format!("{}\n", out.join(name).display())).collect();
    let json = json!({ "design": design.name, "out": out.to_string_lossy(), "files": files });
    Outcome { text, json, failed_check: None }
}
