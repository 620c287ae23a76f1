//! Counts ended calls on their barriers, without holding up the thread that ended them.
//!
//! Some applications keep the mutex while they submit, so a count may have to wait for it. Others
//! submit unlocked and then wait just once, so the signal comes only when no call is running.

use std::mem;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::Barrier;

static PENDING: LazyLock<Mutex<FxHashMap<Barrier, Calls>>> = LazyLock::new(Mutex::default);

/// A barrier's calls that are yet to be counted on it.
#[derive(Default)]
struct Calls {
    running: u32,
    /// Whichever thread raises this from zero sees to it that they are all counted.
    ended: u32,
}

/// A call that a barrier waits for. Dropping it says that the call has ended.
pub struct PendingCall(Barrier);

impl PendingCall {
    pub fn on(barrier: Barrier) -> Self {
        pending().entry(barrier).or_default().running += 1;
        Self(barrier)
    }
}

impl Drop for PendingCall {
    fn drop(&mut self) {
        let mut pending = pending();
        let calls = pending.entry(self.0).or_default();
        calls.running -= 1;
        calls.ended += 1;
        if calls.ended == 1 {
            drop(pending);
            self.0.flush();
        }
    }
}

/// Takes a barrier's ended calls, and says whether they were its last.
pub(super) fn take_ended(barrier: Barrier) -> (u32, bool) {
    let mut pending = pending();
    let calls = pending.entry(barrier).or_default();
    let (ended, is_idle) = (mem::take(&mut calls.ended), calls.running == 0);
    if is_idle {
        pending.remove(&barrier);
    }
    (ended, is_idle)
}

fn pending() -> MutexGuard<'static, FxHashMap<Barrier, Calls>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}
