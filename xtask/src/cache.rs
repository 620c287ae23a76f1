//! Slow results, kept by the hash of what they were made from.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

/// The pinned versions, so that a new tool makes everything afresh.
const TOOL_VERSIONS: &str = include_str!("../install-tools.sh");

/// The project's folder in the user's cache. It is safe to delete.
pub fn root() -> Result<PathBuf> {
    let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches = caches.or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(caches.context("set HOME or XDG_CACHE_HOME")?.join("ferrogate"))
}

/// A folder that holds `inputs`, each a file's name and text, and whatever `make` adds to them.
///
/// `make` runs only if no earlier run with the same inputs succeeded, so it must depend on nothing
/// else. If it fails, its folder is left for the user to look into.
pub fn folder(
    kind: &str,
    inputs: &[(&str, &str)],
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let hash = blake3::hash(format!("{TOOL_VERSIONS}{inputs:?}").as_bytes()).to_hex();
    let parent = root()?.join(kind);
    let finished = parent.join(&hash[..32]);
    if finished.exists() {
        return Ok(finished);
    }

    fs::create_dir_all(&parent)?;
    let scratch = tempfile::Builder::new().prefix("unfinished-").tempdir_in(&parent)?.keep();
    for (name, text) in inputs {
        fs::write(scratch.join(name), text)?;
    }
    make(&scratch).with_context(|| format!("its files are in {}", scratch.display()))?;
    // The rename fails if another process has just made the same folder.
    fs::rename(&scratch, &finished).or_else(|_| fs::remove_dir_all(&scratch))?;
    Ok(finished)
}
