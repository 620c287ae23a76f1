//! Why a function that rustc accepts cannot become hardware.

use crate::syntax::Location;

/// A mistake in a kernel function, and its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {problem}")]
pub struct Error {
    /// The user's own line.
    pub location: Location,
    /// What is wrong there.
    pub problem: Problem,
}

/// What a kernel function may not do. Each message ends with what to write instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message is its documentation")]
pub enum Problem {
    #[error(
        "this index can reach {highest}, but the array has {length} elements and hardware cannot \
         panic; write `i.min({})`, mask the index, or test it with `if`", .length.saturating_sub(1)
    )]
    IndexOutOfRange { highest: i128, length: usize },
    #[error(
        "this divisor can be zero, and hardware cannot panic; write `d.max(1)`, or test `d != 0` \
         with `if`"
    )]
    DivisionByZero,
    #[error(
        "`clamp` panics if its bounds cross or are NaN, and hardware cannot; write \
         `x.max(low).min(high)`"
    )]
    CrossedBounds,
    #[error(
        "hardware unrolls this, so {0} must be a constant; loop over a fixed range, and leave it \
         early with `break`"
    )]
    NotConstant(&'static str),
    #[error("this unrolls to more than {0} operations, which no FPGA holds; shorten the loops")]
    TooLarge(usize),
    #[error("a value can index at most {0} elements; use a shorter table, and interpolate")]
    LongTable(usize),
    #[error("`{0}` calls itself without end, and hardware has no stack; write a `for` loop")]
    Recursion(&'static str),
    #[error(
        "this `usize` can exceed 32 bits, which is all that it has on the board; compute in `u32` \
         or `u64`, and write `as usize` last"
    )]
    WideIndex,
    #[error("`{0}` is not a variable of this function; write a constant's name in capitals")]
    UnknownVariable(&'static str),
    #[error("hardware has no `{0}` for {1}; docs/kernel-functions.md lists what it has")]
    Unsupported(&'static str, &'static str),
    #[error(
        "the parameters take {words} words, and a job has room for {room}; use narrower types, or \
         make some of them `const`s"
    )]
    TooManyParameters { words: usize, room: usize },
    #[error("a square window has an odd side of at most {0}, so that it has a centre; change it")]
    BadSquare(usize),
    #[error("a window along a row holds 1 to {0} elements; change its length")]
    BadWindow(usize),
}
