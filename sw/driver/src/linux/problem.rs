//! Why a board cannot be used.

use std::io::{self, ErrorKind};
use std::path::Path;

/// Something that stands in the way, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}; {fix}")]
pub struct Problem {
    /// What is wrong.
    pub cause: String,
    /// The next step.
    pub fix: String,
}

pub(super) const RUN_LOAD: &str = "run `ferrogate load`";
pub(super) const SEE_LOG: &str = "see what `dmesg` says";

impl Problem {
    pub(super) fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }

    /// For `map_err`, on an attempt to use `path`.
    pub(super) fn with(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| {
            let fix = match error.kind() {
                ErrorKind::PermissionDenied => "run as root",
                ErrorKind::NotFound => "check the kernel's options against docs/zedboard.md",
                _ => SEE_LOG,
            };
            Self::new(format!("cannot use {}: {error}", path.display()), fix)
        }
    }
}
