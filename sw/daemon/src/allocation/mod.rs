//! What a board offers, what work requires of it, and what has been given out.
//!
//! An [`Offer`] that meets a submission's [`Requirement`]s gives the [`Amounts`] that each of its
//! instances claims. An instance starts once it has a [`Grant`] of them all.

mod capacity;
mod ledger;
mod offer;
mod requirement;

pub use capacity::{Amounts, CORE, Capacity};
pub use ledger::Grant;
pub(crate) use ledger::Ledger;
pub use offer::{Name, Offer, Tag};
pub use requirement::Requirement;
