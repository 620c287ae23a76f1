//! `ferrogate verilog`.

use std::path::{Path, PathBuf};

use clap::Args;
use ferrogate_hw::export;
use serde_json::json;

use super::DesignOption;
use crate::{Classify, Failure, Outcome, output, simulator};

#[derive(Args)]
pub struct Verilog {
    #[command(flatten)]
    design: DesignOption,
    /// The folder to write to [default: bitstreams/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Verilog {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let design = self.design.load()?;
        let folder = self.out.unwrap_or_else(|| Path::new("bitstreams").join(&design.name));
        let files = export::files(&design, &simulator::elaborate(&design).or_failed()?);

        // All are checked first, so that a bad folder does not end up with parts of two designs.
        output::make_folder(&folder).or_bad_input()?;
        files.iter().try_for_each(|(name, _)| output::check(&folder.join(name))).or_bad_input()?;
        let mut text = String::new();
        for (name, contents) in &files {
            let path = folder.join(name);
            output::write(&path, |file| file.write_all(contents.as_bytes())).or_failed()?;
            text += &format!("{}\n", path.display());
        }
        let names: Vec<_> = files.iter().map(|(name, _)| name).collect();
        let json =
            json!({ "design": design.name, "out": folder.to_string_lossy(), "files": names });
        Ok(Outcome { text, json, failed_check: None })
    }
}
