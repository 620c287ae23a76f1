//! What a board offers, what work requires of it, and what has been given out.
//!
//! An [`Offer`] that meets a submission's [`Requirement`]s gives the [`Amounts`] that each of its
//! instances claims. An instance starts once it has a [`Grant`] of them all.

mod allocator;
mod capacity;
mod offer;
mod requirement;

pub(crate) use allocator::Allocator;
pub use allocator::Grant;
pub use capacity::{Amounts, CORE, Capacity};
pub use offer::{Name, Offer, Tag};
pub use requirement::Requirement;
