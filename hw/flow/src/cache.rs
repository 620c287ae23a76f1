//! Slow results, kept by the hash of what they were made from.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::{Context, Result};

/// The pinned versions, so that a new tool makes everything afresh.
const TOOL_VERSIONS: &str = include_str!("../install-tools.sh");
/// How long a result outlasts its last use.
const KEPT: Duration = Duration::from_secs(14 * 24 * 3600);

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
    folder_in(&root()?.join(kind), inputs, make)
}

fn folder_in(
    parent: &Path,
    inputs: &[(&str, &str)],
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let hash = blake3::hash(format!("{TOOL_VERSIONS}{inputs:?}").as_bytes()).to_hex();
    let finished = parent.join(&hash[..32]);
    if let Ok(found) = File::open(&finished) {
        // A cache that is not ours to write is still good to read.
        let _ = found.set_modified(SystemTime::now());
        return Ok(finished);
    }

    fs::create_dir_all(parent)?;
    prune(parent)?;
    let scratch = tempfile::Builder::new().prefix("unfinished-").tempdir_in(parent)?.keep();
    for (name, text) in inputs {
        fs::write(scratch.join(name), text)?;
    }
    make(&scratch).with_context(|| format!("its files are in {}", scratch.display()))?;
    // The rename fails if another process has just made the same folder.
    fs::rename(&scratch, &finished).or_else(|_| fs::remove_dir_all(&scratch))?;
    Ok(finished)
}

/// Removes the folders in `parent` that have not been used for [`KEPT`].
fn prune(parent: &Path) -> Result<()> {
    for entry in fs::read_dir(parent)?.flatten() {
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        // It loses its name first, so that a half-removed folder never passes for a result.
        let doomed = entry.path().with_extension("stale");
        if age > Some(KEPT) && fs::rename(entry.path(), &doomed).is_ok() {
            // Another check may be removing it too.
            let _ = fs::remove_dir_all(doomed);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_result_removes_only_those_that_have_gone_unused() {
        let parent = tempfile::tempdir().unwrap();
        let get = |text| folder_in(parent.path(), &[("input", text)], |_| Ok(())).unwrap();
        let [unused, used, recent] = ["unused", "used", "recent"].map(get);
        for (folder, age) in [(&unused, 2 * KEPT), (&used, 2 * KEPT), (&recent, KEPT / 2)] {
            File::open(folder).unwrap().set_modified(SystemTime::now() - age).unwrap();
        }
        assert_eq!(get("used"), used);
        let new = get("new");
        assert_eq!([unused, used, recent, new].map(|it| it.exists()), [false, true, true, true]);
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 3);
    }
}
