//! The runtime's two halves, for applications in processes of their own.
//!
//! An application's process gives its [`Call`]s to a [`Host`], which places each on a
//! [`SharedPlacement`] and runs it there or sends it on. The process that owns the accelerators
//! runs a [`Service`] for those that it is sent.

mod catalogue;
mod hosted;
mod service;
mod serving;
mod shared_placement;

pub use catalogue::{Catalogue, Outline, Portable};
pub use hosted::{Call, Host, run_on};
pub use service::{Errand, Hold, Label, Service};
pub use shared_placement::SharedPlacement;
