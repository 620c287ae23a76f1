//! What runs in an application's own process, and what that shares with the daemon.
//!
//! An [`Instance`] sets up the runtime's dispatcher. Tasks that stay in this process need no word to
//! the daemon: [`CpuSlots`] share out the CPUs, and a [`Journal`] takes the records. The others cross
//! the [`wire`].
//!
//! The daemon trusts none of the shared memory, and none of it needs a process to end tidily.
//!
//! ```
//! use ferrogate_instance::{Journal, Shared};
//!
//! // The daemon makes a journal, and passes its file to the instance.
//! let (journal, file) = Shared::<Journal>::new()?;
//! let in_the_instance = Shared::<Journal>::open(&file)?;
//! assert_eq!(in_the_instance.written(), journal.written());
//! # Ok::<(), std::io::Error>(())
//! ```

mod cpus;
mod instance;
mod journal;
mod shared;
pub mod wire;

pub use cpus::{CpuSlots, Holder, is_stopped};
pub use instance::{Instance, Setup};
pub use journal::{Entry, Journal};
pub use shared::Shared;
