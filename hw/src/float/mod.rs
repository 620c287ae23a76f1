//! IEEE 754 binary32 arithmetic, and the small blocks that it is made of.

mod format;
mod normalise;

pub use format::{ComplexFloat, Float, FromBeat, ToBeat};
pub use normalise::Normaliser;
