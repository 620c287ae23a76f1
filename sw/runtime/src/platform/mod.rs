//! The two ways to pass time. Each takes the applications in order of arrival.

mod machine;
pub mod virtual_time;
pub mod wall_clock;
