//! `ferrogate new`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use crate::{Classify, Failure, Outcome, output};

const MANIFEST: &str = include_str!("../../template/Cargo.toml.in");
const PROGRAM: &str = include_str!("../../template/main.rs");
/// The name that the templates use.
const PLACEHOLDER: &str = "\"mine\"";

#[derive(Args)]
pub struct New {
    /// The folder to make. Its name becomes the program's
    folder: PathBuf,
    /// The checkout of ferrogate to build against
    #[arg(long, value_name = "DIR")]
    path: PathBuf,
}

impl New {
    pub fn execute(self) -> Result<Outcome, Failure> {
        let files = self.files().or_bad_input()?;
        output::make_folder(&self.folder.join("src")).or_bad_input()?;
        for (name, text) in &files {
            output::write(&self.folder.join(name), |file| file.write_all(text.as_bytes()))
                .or_failed()?;
        }
        let text = format!(
            "Made {}. Try this in it:\n\n    cargo run --release -- sim fir\n",
            self.folder.display()
        );
        let json =
            json!({ "out": self.folder.to_string_lossy(), "files": files.map(|(name, _)| name) });
        Ok(Outcome { text, json, failed_check: None })
    }

    fn files(&self) -> Result<[(&'static str, String); 4]> {
        let (folder, checkout) = (self.folder.display(), self.path.display());
        ensure!(
            fs::symlink_metadata(&self.folder).is_err(),
            "{folder} exists already; choose another name"
        );
        let name = self.folder.file_name().unwrap_or_default().to_string_lossy();
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        ensure!(
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(is_plain)
                && !name.starts_with("ferrogate"),
            "`{name}` cannot name the crate; use letters, digits, `-` and `_`, with a letter first, and not `ferrogate`"
        );

        let no_checkout = || {
            format!(
                "{checkout} is no checkout of ferrogate; give the folder that holds hw/ and sw/"
            )
        };
        let library = fs::canonicalize(self.path.join(Path::new("sw").join("cli")))
            .with_context(no_checkout)?;
        let library =
            library.to_str().context("Cargo needs the checkout's path to be UTF-8; move it")?;
        // Cargo then takes the versions that the checkout was tested with.
        let lock = fs::read_to_string(self.path.join("Cargo.lock")).with_context(no_checkout)?;
        let named = |template: &str| template.replace(PLACEHOLDER, &format!("\"{name}\""));
        Ok([
            // A JSON string is a TOML string too.
            ("Cargo.toml", named(MANIFEST).replace("\"LIBRARY\"", &json!(library).to_string())),
            ("Cargo.lock", lock),
            ("src/main.rs", named(PROGRAM)),
            (".gitignore", "/bitstreams\n/target\n".into()),
        ])
    }
}
