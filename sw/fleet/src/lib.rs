//! Places applications on the boards that have joined a NATS server.
//!
//! Nothing coordinates them but JetStream. A [`Client`] stores a submission's files, queues a
//! ticket for each instance, and publishes a manifest. Each daemon that has [`join`]ed and that
//! meets the manifest's requirements pulls tickets while it has room. It keeps a ticket alive until
//! the result is stored, so the tickets of a board that dies go to another; and the server takes
//! only the first result for each.
//!
//! ```
//! use ferrogate_fleet::Server;
//!
//! Server::at("nats://127.0.0.1:4222")?.check_for_daemon()?;
//! // Off loopback, a daemon needs credentials.
//! assert!(Server::at("nats://192.0.2.1:4222")?.check_for_daemon().is_err());
//! # Ok::<(), ferrogate_fleet::Error>(())
//! ```

mod board;
mod client;
mod error;
mod file_tree;
mod messages;
mod server;
mod streams;

pub use board::join;
pub use client::{App, Board, Client, Collected, FleetStatus, InstanceResult, Order, Progress};
pub use error::Error;
pub use messages::Receipt;
pub use server::Server;
