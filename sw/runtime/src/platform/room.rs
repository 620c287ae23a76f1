//! The memory that running instances share.

use crate::Launch;

/// Half of a ZedBoard's memory. It is the same on every machine, so that virtual time repeats.
pub const ROOM_BYTES: usize = 256 << 20;

/// What the running instances have declared.
#[derive(Default)]
pub(super) struct Room {
    taken: usize,
}

impl Room {
    /// An instance that needs more than all of it has it to itself.
    pub fn fits<R>(&self, launch: &Launch<R>) -> bool {
        self.taken + share(launch) <= ROOM_BYTES
    }

    /// Gives what is to be passed to [`leave`](Self::leave).
    pub fn enter<R>(&mut self, launch: &Launch<R>) -> usize {
        self.taken += share(launch);
        share(launch)
    }

    pub fn leave(&mut self, share: usize) {
        self.taken -= share;
    }
}

fn share<R>(launch: &Launch<R>) -> usize {
    launch.bytes.min(ROOM_BYTES)
}
