//! Shares out the files that the daemon may have open, so that work waits instead of failing.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The most instances that run at once. Any more that are due wait their turn.
const MAX_RUNNING: usize = 256;
/// The most that one instance needs at a time, and one more for an idle process.
const FILES_PER_INSTANCE: usize = 4;

/// How many of each there may be at once.
pub(crate) struct Limits {
    pub clients: usize,
    pub instances: usize,
    /// Fork servers that have loaded a program.
    pub servers: usize,
}

impl Limits {
    /// Raises this process's limit as far as it may, and divides that. An eighth is left over for
    /// the daemon's own files.
    pub fn raise() -> Self {
        let files = getrlimit(Resource::Nofile);
        // A daemon that is refused makes do.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 20) as usize;
        Self {
            clients: files / 2,
            instances: (files / 4 / FILES_PER_INSTANCE).clamp(1, MAX_RUNNING),
            servers: (files / 8).min(MAX_RUNNING),
        }
    }
}
