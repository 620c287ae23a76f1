//! The files that a command has read and will write, so that no output replaces an input or another
//! output, by whatever names and links they go.
//!
//! Every reader opens its file through this crate, so a command has only to [`reserve`] its outputs.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

static LEDGER: Mutex<BTreeMap<FileId, (Role, PathBuf)>> = Mutex::new(BTreeMap::new());

/// Two uses of one file that cannot both be had.
#[derive(Debug, thiserror::Error)]
pub enum Conflict {
    /// An output is an input.
    #[error("the output {} would replace the input {}; name another", .output.display(), .input.display())]
    Input {
        /// The name that it is read by.
        input: PathBuf,
        /// The name that it would be written by.
        output: PathBuf,
    },
    /// Two outputs are one file.
    #[error("two outputs would both be written to {}; give each a name of its own", .0.display())]
    Outputs(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Output,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum FileId {
    /// The time tells a file from a deleted one whose inode it has taken.
    Existing {
        device: u64,
        inode: u64,
        modified: (i64, i64),
    },
    Future(PathBuf),
}

impl FileId {
    fn of(path: &Path) -> Self {
        if let Ok(file) = path.metadata() {
            let modified = (file.mtime(), file.mtime_nsec());
            return Self::Existing { device: file.dev(), inode: file.ino(), modified };
        }
        let path = Path::new(".").join(path);
        let resolved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        Self::Future(resolved().unwrap_or(path))
    }
}

/// Forgets every file, as a command does when it starts.
pub fn clear() {
    ledger().clear();
}

/// Enters an output, once. From then on it cannot be opened as an input.
pub fn reserve(output: &Path) -> Result<(), Conflict> {
    enter(Role::Output, output)
}

/// Forgets an input that has been read whole, so that its own result may replace it.
pub fn release(input: &Path) {
    ledger().remove(&FileId::of(input));
}

/// Whether the file has been opened as an input.
pub fn is_input(path: &Path) -> bool {
    matches!(ledger().get(&FileId::of(path)), Some((Role::Input, _)))
}

pub(crate) fn enter_input(input: &Path) -> Result<(), Conflict> {
    enter(Role::Input, input)
}

fn enter(role: Role, path: &Path) -> Result<(), Conflict> {
    let (id, path, mut ledger) = (FileId::of(path), path.to_owned(), ledger());
    let Some((earlier_role, earlier)) = ledger.get(&id).cloned() else {
        ledger.insert(id, (role, path));
        return Ok(());
    };
    match (earlier_role, role) {
        (Role::Input, Role::Input) => Ok(()),
        (Role::Input, Role::Output) => Err(Conflict::Input { input: earlier, output: path }),
        (Role::Output, Role::Input) => Err(Conflict::Input { input: path, output: earlier }),
        (Role::Output, Role::Output) => Err(Conflict::Outputs(path)),
    }
}

fn ledger() -> MutexGuard<'static, BTreeMap<FileId, (Role, PathBuf)>> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}
