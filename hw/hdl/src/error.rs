//! Why a design is refused.

/// A mistake in a design, and the block that it is in.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("in `{instance}`: {problem}")]
pub struct Error {
    /// The path from the top block, as in `soc.fft0.stages3`.
    pub instance: String,
    /// What is wrong there.
    pub problem: Problem,
}

/// What a block may not do. Each message ends with the way around.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[expect(missing_docs, reason = "each variant's message is its documentation")]
pub enum Problem {
    #[error("`{0}` is assigned on some paths only, which makes a latch; assign a default first")]
    Latch(String),
    #[error("nothing drives `{0}`; assign it in this block's kernel")]
    Undriven(String),
    #[error("two links or joins drive `{0}`; remove one, or choose between them with `if`")]
    DoubleDriver(String),
    #[error("`{0}` is read before it is assigned; move the assignment up")]
    ReadBeforeWrite(String),
    #[error("`{0}` is driven from elsewhere; assign only outputs, locals and sub-blocks' inputs")]
    NotWritable(String),
    #[error("`{0}` is a sub-block's input, which reads stale in Rust; keep the value in a local")]
    ReadsChildInput(String),
    #[error("combinational loop through {}; put a register in it", .0.join(" <- "))]
    Loop(Vec<String>),
    #[error("the tick is gated or derived; pass it down unchanged and narrow `enable` instead")]
    DerivedTick,
    #[error("`{0}` carries the tick upwards or uses it as data; only pass it down to sub-blocks")]
    StrayTick(String),
    #[error("{width} bits at offset {offset} lie outside a word of {available}; widen it first")]
    SliceOutOfRange { offset: i128, width: usize, available: u32 },
    #[error("{literal} does not fit in {target}; widen the word or change the literal")]
    LiteralTooWide { literal: i128, target: String },
    #[error(
        "`{0}` is not a signal of this block, a port of a sub-block or a loop variable; \
         check its index, and hold Rust constants in a `Constant`"
    )]
    UnknownName(String),
    #[error("`[{0}]` is not a fixed index; use literals, `const`s, loop variables and `len()`")]
    RunTimeIndex(String),
    #[error("the loop variable `{0}` has the name of a signal or constant; rename it")]
    ShadowedField(String),
    #[error("arithmetic after `index()` does not wrap like hardware; do it before `index()`")]
    IndexArithmetic,
    #[error("found {found} where {expected} is needed; resize with `bits` or `bits_signed`")]
    Mismatch { expected: String, found: String },
    #[error(
        "`{0}` has an unsupported type; use `bool`, `U`, `S`, a bundle or an enum of two or more"
    )]
    UnsupportedType(String),
    #[error("{0} is not supported; see docs/hdl.md for the language")]
    Unsupported(&'static str),
    #[error("this memory or delay has no size; build it with `new`, not `default`")]
    Sizeless,
    #[error("this block's logic cannot be read; write it as an `#[hdl_gen]` kernel")]
    Opaque,
    #[error("two ports flatten to the name `{0}`; rename one")]
    DuplicatePort(String),
    #[error("no block has the port `{0}`; give a path such as `unit.stage.sum.q`")]
    NoSuchPort(String),
    #[error("the fault flips no bit of `{0}`; choose bits within its width")]
    HarmlessFault(String),
    #[error("assigning `{0}`: {1}")]
    Assigning(String, Box<Problem>),
}
