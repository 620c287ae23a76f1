//! IEEE 754 binary32 arithmetic, and the small blocks that it is made of.
//!
//! An [`Unpacker`] turns a [`Float`] into a [`Number`], whose exponent is too wide to overflow. An
//! [`Adder`], [`Multiplier`] or [`Divider`] gives an [`Unrounded`] result. A [`Packer`] turns that
//! back into a `Float`; a [`Rounder`] or [`Narrower`] readies it for another operation instead.
//!
//! Every block takes new operands on each enabled clock, and rounds to nearest even.

mod add;
mod binary32;
mod divide;
mod format;
mod multiply;
mod normalise;
mod number;
mod pair;
mod round;
mod shift;
mod unpack;

pub use add::Adder;
pub use binary32::{FloatAdd, FloatDivide, FloatMultiply};
pub use divide::Divider;
pub use format::{ComplexFloat, Float, FromBeat, ToBeat};
pub use multiply::Multiplier;
pub use normalise::Normaliser;
pub use number::{Exponent, Head, Number, Unrounded};
pub use pair::Pairer;
pub use round::{Narrower, Packer, Rounder};
pub use shift::StickyShifter;
pub use unpack::Unpacker;
