//! What can go wrong with a log.

use std::io;
use std::path::{Path, PathBuf};

/// Why logs could not be written or read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused to write this file.
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
    /// Another process is writing logs in this folder.
    #[error("a live run or daemon has its logs in {}; give another --out, or let it end", .0.display())]
    InUse(PathBuf),
    /// A log cannot be read.
    #[error(transparent)]
    Read(#[from] ferrogate_files::ReadError),
    /// This folder is not that of a run.
    #[error(
        "{} holds no timing_trace.log; name the folder of one run, such as log_dir/experiment0",
        .0.display()
    )]
    NoLog(PathBuf),
    /// This log has nothing to show.
    #[error("{} holds no tasks; the run ended before any did", .0.display())]
    NoTasks(PathBuf),
    /// A line makes no sense.
    #[error("{}, line {line}: {message}", path.display())]
    Line {
        /// The file.
        path: PathBuf,
        /// The line, counting from 1.
        line: usize,
        /// What is wrong with it.
        message: String,
    },
}

impl Error {
    /// For `map_err`, on an attempt to write `path`.
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Write(path.into(), cause)
    }
}
