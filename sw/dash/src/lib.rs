//! CEDR's C interface, as `include/dash.h` declares it.
//!
//! By itself the library does each call on the caller's thread. In a daemon's instance it is
//! [attached](attach) to that process's host, which schedules them.

mod api;
mod arithmetic;
mod barrier;
mod calls;
mod memory;
mod process;

pub use api::SYMBOLS;
pub use barrier::dash_use_counted_barriers;
pub use process::attach;
