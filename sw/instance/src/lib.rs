//! What runs in an application's own process, and what that shares with the daemon.
//!
//! A [`Dispatcher`] takes the application's calls. Those for a CPU run in this process, on its own
//! memory, with no word to the daemon: the [`Commons`] hold the load and the CPUs, and a
//! [`Journal`] takes the records. Only a task for an accelerator, or any task in virtual time,
//! crosses the [`wire`].
//!
//! The daemon trusts none of the shared memory, and none of it needs a process to end tidily.
//!
//! ```
//! use ferrogate_instance::{Journal, Shared};
//!
//! // The daemon makes a journal, and passes its file to the instance.
//! let (journal, file) = Shared::<Journal>::new()?;
//! let in_the_instance = Shared::<Journal>::open(&file)?;
//! assert_eq!(in_the_instance.calls(), journal.calls());
//! # Ok::<(), std::io::Error>(())
//! ```

mod courier;
mod cpus;
mod dispatcher;
mod journal;
mod seat;
mod shared;
pub mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use dispatcher::Dispatcher;
pub use journal::{Entry, Journal};
pub use seat::{Commons, Seat, Setup};
pub use shared::Shared;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
