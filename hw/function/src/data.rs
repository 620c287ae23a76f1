//! The types that cross between Rust and the compiler.

use std::fmt;

use bytemuck::Pod;
use ferrogate_spec::dtype::{Dtype, Typed};
use num_complex::Complex;

use crate::graph::Int;

/// A type with no parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `bool`
    Bool,
    /// `i8` to `u64`
    Int(Int),
    /// `usize`, which has 64 bits on a host and 32 on the board.
    Index,
    /// `f32`
    Float,
}

impl Scalar {
    /// The integers that stand for its values in a graph. A float is its bits.
    pub const fn int(self) -> Int {
        match self {
            Self::Bool => Int::BOOL,
            Self::Int(int) => int,
            Self::Index => Int::unsigned(64),
            Self::Float => Int::unsigned(32),
        }
    }

    /// What it takes in memory.
    pub const fn bits(self) -> u32 {
        self.int().bits.next_multiple_of(8)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int(int) => int.fmt(f),
            Self::Index => f.write_str("usize"),
            Self::Float => f.write_str("f32"),
        }
    }
}

/// The structure of a [`Data`] type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// A number or a flag.
    Scalar(Scalar),
    /// An array or a tuple.
    List(Vec<Type>),
    /// A struct, with its fields in the order of their declaration.
    Record(Vec<(&'static str, Type)>),
}

impl Type {
    /// Its scalars, in order.
    pub fn leaves(&self) -> Vec<Scalar> {
        match self {
            Self::Scalar(scalar) => vec![*scalar],
            Self::List(items) => items.iter().flat_map(Self::leaves).collect(),
            Self::Record(fields) => fields.iter().flat_map(|(_, field)| field.leaves()).collect(),
        }
    }

    /// The type that its arrays, and arrays of arrays, are made of.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::List(items) if !items.is_empty() && items.iter().all(|it| *it == items[0]) => {
                items[0].innermost()
            }
            _ => self,
        }
    }

    /// The [`Element`] that it is, if any.
    pub fn dtype(&self) -> Option<Dtype> {
        match self {
            Self::Scalar(scalar) => scalar.to_string().parse().ok(),
            _ if *self == Complex::<f32>::ty() => Some(Dtype::Complex64),
            _ => (*self == Complex::<i16>::ty()).then_some(Dtype::Ci16),
        }
    }

    /// What its scalars take in memory, packed.
    pub fn bits(&self) -> u32 {
        self.leaves().into_iter().map(Scalar::bits).sum()
    }
}

/// A value of any [`Data`] type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant {
    pub(crate) ty: Type,
    pub(crate) leaves: Vec<u64>,
}

impl Constant {
    /// Takes `value` apart.
    pub fn of<T: Inferred<Same: Data>>(value: T) -> Self {
        Self { ty: T::Same::ty(), leaves: value.same().leaves() }
    }
}

/// Puts off the demand for [`Data`] until inference is done. Asked at once, rustc would settle a
/// float literal as `f32`, the only float that is `Data`, even where the function has an `f64`.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel function cannot have a constant of type `{Self}`",
    note = "use numbers, `bool`, arrays and tuples; put `#[derive(Data)]` on a struct"
)]
pub trait Inferred {
    type Same;
    fn same(self) -> Self::Same;
}

impl<T: Data> Inferred for T {
    type Same = Self;

    fn same(self) -> Self {
        self
    }
}

impl Inferred for f64 {
    type Same = Self;

    fn same(self) -> Self {
        self
    }
}

/// A type that a kernel function's constants and parameters may have. Derive it for a struct.
#[diagnostic::on_unimplemented(
    message = "a kernel function cannot hold a `{Self}` here",
    label = "hardware has no such type",
    note = "use `bool`, an integer of 8 to 64 bits, `f32` (as in `0.5_f32`), `Complex`, or an \
            array or tuple of those; put `#[derive(Data)]` on a struct"
)]
pub trait Data: Copy {
    /// Its structure.
    fn ty() -> Type;

    /// Appends the bits of each of its scalars.
    fn write(&self, leaves: &mut Vec<u64>);

    /// Undoes [`write`](Self::write). Scalars past the end of `leaves` are zero.
    fn read(leaves: &mut impl Iterator<Item = u64>) -> Self;

    /// The bits of each of its scalars.
    fn leaves(&self) -> Vec<u64> {
        let mut leaves = Vec::new();
        self.write(&mut leaves);
        leaves
    }

    /// The value whose every scalar is zero.
    fn zero() -> Self {
        Self::read(&mut std::iter::empty())
    }
}

/// A type that `as` can give.
#[diagnostic::on_unimplemented(
    message = "a kernel function cannot convert to `{Self}`",
    label = "hardware has no such type",
    note = "convert to an integer of 8 to 64 bits, `usize` or `f32`"
)]
pub trait Primitive {
    /// Which one it is.
    const SCALAR: Scalar;
}

/// A type that arrays in memory may hold.
#[diagnostic::on_unimplemented(
    message = "an array in memory cannot hold `{Self}`",
    note = "use `bool`, an integer of 8 to 64 bits, `f32`, `Complex32` or `Complex<i16>`; an \
            argument that is the same for a whole job needs `#[param]`"
)]
pub trait Element: Data + Typed {
    /// How memory holds it. That is the type itself, except that a `bool` is a `u8`.
    type Stored: Pod;

    /// From memory.
    fn load(stored: Self::Stored) -> Self;

    /// To memory.
    fn store(self) -> Self::Stored;
}

macro_rules! primitive {
    ($Type:ty, $scalar:expr, $to_bits:expr, $from_bits:expr) => {
        impl Primitive for $Type {
            const SCALAR: Scalar = $scalar;
        }

        impl Data for $Type {
            fn ty() -> Type {
                Type::Scalar(Self::SCALAR)
            }

            fn write(&self, leaves: &mut Vec<u64>) {
                leaves.push($to_bits(*self) & u64::MAX >> (64 - Self::SCALAR.bits()));
            }

            fn read(leaves: &mut impl Iterator<Item = u64>) -> Self {
                $from_bits(leaves.next().unwrap_or_default())
            }
        }
    };
    ($($Integer:ty),+) => {$(
        primitive!(
            $Integer,
            Scalar::Int(Int { bits: <$Integer>::BITS, signed: <$Integer>::MIN != 0 }),
            |value| value as u64,
            |bits| bits as $Integer
        );
    )+};
}

primitive!(i8, i16, i32, i64, u8, u16, u32, u64);
primitive!(usize, Scalar::Index, |value| value as u64, |bits| bits as usize);
primitive!(bool, Scalar::Bool, u64::from, |bits| bits != 0);
primitive!(f32, Scalar::Float, |x: f32| u64::from(x.to_bits()), |bits| f32::from_bits(bits as u32));

impl<T: Data, const N: usize> Data for [T; N] {
    fn ty() -> Type {
        Type::List(vec![T::ty(); N])
    }

    fn write(&self, leaves: &mut Vec<u64>) {
        self.iter().for_each(|item| item.write(leaves));
    }

    fn read(leaves: &mut impl Iterator<Item = u64>) -> Self {
        std::array::from_fn(|_| T::read(leaves))
    }
}

impl<T: Data> Data for Complex<T> {
    fn ty() -> Type {
        Type::Record(vec![("re", T::ty()), ("im", T::ty())])
    }

    fn write(&self, leaves: &mut Vec<u64>) {
        [self.re, self.im].write(leaves);
    }

    fn read(leaves: &mut impl Iterator<Item = u64>) -> Self {
        Self { re: T::read(leaves), im: T::read(leaves) }
    }
}

impl Data for () {
    fn ty() -> Type {
        Type::List(Vec::new())
    }

    fn write(&self, _: &mut Vec<u64>) {}

    fn read(_: &mut impl Iterator<Item = u64>) -> Self {}
}

/// Implements [`Data`] for the tuple of these types, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($First:ident $($Rest:ident)*) => {
        impl<$First: Data, $($Rest: Data),*> Data for ($First, $($Rest),*) {
            fn ty() -> Type {
                Type::List(vec![$First::ty(), $($Rest::ty()),*])
            }

            #[expect(non_snake_case, reason = "each member is named after its type")]
            fn write(&self, leaves: &mut Vec<u64>) {
                let ($First, $($Rest),*) = self;
                $First.write(leaves);
                $($Rest.write(leaves);)*
            }

            fn read(leaves: &mut impl Iterator<Item = u64>) -> Self {
                ($First::read(leaves), $($Rest::read(leaves)),*)
            }
        }

        tuples!($($Rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

macro_rules! stored_as_itself {
    ($($Type:ty),+) => {$(
        impl Element for $Type {
            type Stored = Self;

            #[inline]
            fn load(stored: Self) -> Self {
                stored
            }

            #[inline]
            fn store(self) -> Self {
                self
            }
        }
    )+};
}

stored_as_itself!(i8, i16, i32, i64, u8, u16, u32, u64, f32, Complex<f32>, Complex<i16>);

impl Element for bool {
    type Stored = u8;

    #[inline]
    fn load(stored: u8) -> Self {
        stored != 0
    }

    #[inline]
    fn store(self) -> u8 {
        self.into()
    }
}
