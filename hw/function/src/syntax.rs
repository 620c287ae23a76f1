//! A function's body, as `#[kernel]` keeps it.
//!
//! The tree holds no types. rustc has checked the function and inferred the type of each literal,
//! and from those and the arguments' types the tracer knows every other.

use std::fmt;

use crate::data::{Constant, Scalar};

/// A place in the user's source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// As rustc names it.
    pub file: &'static str,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// One function.
#[derive(Debug)]
pub struct Source {
    /// Its name in Rust.
    pub name: &'static str,
    /// Where that name stands.
    pub location: Location,
    /// What binds each argument.
    pub arguments: &'static [Pattern],
    /// Its block.
    pub body: Expr,
    /// The literals and `const`s that it mentions, as rustc evaluates them.
    pub constants: fn() -> Vec<Constant>,
}

/// An expression or a statement.
#[derive(Debug)]
pub enum Expr {
    /// A position in [`Source::constants`].
    Constant(usize),
    /// A local variable.
    Variable(&'static str),
    /// Says where an operation stands, for errors and reports.
    At(Location, &'static Expr),
    /// An operator or a method, by its name in Rust. The receiver is the first operand.
    Apply(&'static str, &'static [Expr]),
    /// `a as T`
    Cast(&'static Expr, Scalar),
    /// A call of another `#[kernel]` function.
    Call(fn() -> &'static Source, &'static [Expr]),
    /// A tuple or an array.
    List(&'static [Expr]),
    /// `[value; length]`
    Repeat(&'static Expr, &'static Expr),
    /// A struct's fields, and what follows its `..`.
    Record(&'static [(&'static str, Expr)], Option<&'static Expr>),
    /// `a.name` or `a.0`
    Field(&'static Expr, &'static str),
    /// `a[i]`
    Index(&'static Expr, &'static Expr),
    /// A scope, with the value of its last expression.
    Block(&'static [Expr]),
    /// `let pattern = value;`
    Let(Pattern, &'static Expr),
    /// `let name;`
    Declare(&'static str),
    /// `place = value`
    Assign(&'static Expr, &'static Expr),
    /// `if`, and also `&&` and `||`.
    If(&'static Expr, &'static Expr, &'static Expr),
    /// `match`
    Match(&'static Expr, &'static [Arm]),
    /// `for pattern in items body`
    For(Pattern, &'static Expr, &'static Expr),
    /// `return value`
    Return(&'static Expr),
    /// `break`
    Break,
    /// `continue`
    Continue,
}

/// One arm of a `match`.
#[derive(Debug)]
pub struct Arm {
    /// What it accepts.
    pub pattern: Pattern,
    /// Its `if`.
    pub guard: Option<Expr>,
    /// Its value.
    pub body: Expr,
}

/// What tests a value and names its parts.
#[derive(Debug)]
pub enum Pattern {
    /// `_`
    Any,
    /// `name`, or `name @ pattern`
    Bind(&'static str, &'static Pattern),
    /// Holds if each operator does, between the value and a constant: `7`, or `1..=9`.
    Compare(&'static [(&'static str, Expr)]),
    /// A tuple, an array or a struct, by the names or numbers of its fields.
    Fields(&'static [(&'static str, Pattern)]),
    /// `a | b`
    Either(&'static [Pattern]),
}
