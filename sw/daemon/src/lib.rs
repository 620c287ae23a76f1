//! Runs applications in processes of their own, on one set of units.
//!
//! The [`Nursery`] is forked first, while the program has one thread and no hardware mapped, and
//! forks every instance. In [`run`], the calling thread then serves the accelerators, and a second
//! one talks to clients and supervises the instances. A [`Client`] speaks the [`protocol`],
//! and an [`Agent`] brings work from elsewhere. Either kind runs under an [`allocation`].
//!
//! ```
//! use ferrogate_daemon::{Client, Error, Listener};
//!
//! let folder = tempfile::tempdir()?;
//! let socket = folder.path().join("socket");
//! let _listener = Listener::bind(&socket, None)?;
//! assert!(Client::connect(&socket).is_ok());
//! assert!(matches!(Listener::bind(&socket, None), Err(Error::Taken(_))));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod allocation;
mod child;
mod client;
mod connection;
mod daemon;
mod error;
mod host;
pub mod library;
mod logbook;
mod nursery;
mod pool;
pub mod protocol;
mod records;
mod roster;
mod socket;
mod start;
mod supervisor;
mod waiting;
mod warmth;

pub use child::{Finding, RunBuiltIn};
pub use client::Client;
pub use error::Error;
pub use ferrogate_instance::{Setup, Shared};
pub use host::{Agent, Guest, Host};
pub use nursery::Nursery;
pub use records::to_record;
pub use socket::{Listener, default_socket};
pub use start::{Settings, Summary, run};
