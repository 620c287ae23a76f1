//! The two ways to pass time. Each takes the applications in order of arrival.

mod driving;
mod machine;
mod room;
pub mod virtual_time;
pub mod wall_clock;
mod workers;

use std::time::Duration;

pub(crate) use machine::Machine;
pub use room::ROOM_BYTES;

pub(crate) fn nanoseconds(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}
