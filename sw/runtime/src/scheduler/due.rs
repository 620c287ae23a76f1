//! The order in which the CPUs take up their work.
//!
//! A long path of tasks cannot keep every core busy, so it should not be the last thing left. The
//! longer the path that a task begins, the further it overtakes others, which then fill its gaps.

/// A task's head start is this many times its path...
const HEAD_START_FACTOR: u64 = 16;
/// ...but no more than this, so that none starves.
const MAX_HEAD_START_NS: u64 = 250_000_000;
/// Times are rounded to this, so that a long queue has few of them.
const TICK_NS: u64 = 100_000;

/// When a task counts as submitted. The default is at once: it is that of the tasks
/// that are pinned or placed by a classic policy, and of fetches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Due(u64);

impl Due {
    pub const LAST: Self = Self(u64::MAX);

    pub fn new(submitted_ns: u64, path_ns: u64) -> Self {
        let head_start_ns = path_ns.saturating_mul(HEAD_START_FACTOR);
        Self(submitted_ns.saturating_add(MAX_HEAD_START_NS.saturating_sub(head_start_ns)) / TICK_NS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_overtakes_only_within_its_head_start() {
        assert!(Due::new(TICK_NS, TICK_NS) < Due::new(0, 0));
        assert!(Due::new(MAX_HEAD_START_NS + TICK_NS, u64::MAX) > Due::new(0, 0));
    }
}
