//! Finds the design that `--design` names.

use std::path::Path;

use anyhow::{Result, bail};
use ferrogate_files::{MAX_SETTINGS_MIB, read_text};
use ferrogate_spec::design::{Design, SHIPPED};
use ferrogate_spec::suggest::advice;

use crate::registry;

/// The design that commands use when none is named.
pub const DEFAULT: &str = SHIPPED[0].0;

/// The shipped design of that name, or else the design file at that path.
pub fn load(name_or_path: &Path) -> Result<Design> {
    if let Some(design) = name_or_path.to_str().and_then(Design::shipped) {
        return Ok(design);
    }
    let shown = name_or_path.display();
    let name = name_or_path.file_stem().unwrap_or_default().to_string_lossy();
    if !name_or_path.exists() {
        let choices = advice(&name, SHIPPED.iter().map(|(name, _)| name));
        bail!("`{shown}` is neither a file nor a shipped design; {choices}");
    }
    let text = read_text(name_or_path, MAX_SETTINGS_MIB)?;
    Design::parse(&name, &text, registry::kernels()).or_else(|mistake| bail!("{shown}, {mistake}"))
}
