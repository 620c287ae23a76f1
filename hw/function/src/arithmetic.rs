//! What `#[kernel]` puts in place of the operations whose result Rust leaves to the build.
//!
//! Integer overflow panics or wraps, depending on the profile, and `f32::max` may give either of
//! two zeros, depending on the processor. These always wrap, as a release build does, and always
//! take −0 to be less than +0. They are also the only operators that a kernel function has, so an
//! operator on a user's own type is refused by rustc.

use num_complex::Complex;

use crate::library;

macro_rules! operators {
    ($($Trait:ident::$method:ident),+) => {$(
        #[diagnostic::on_unimplemented(
            message = "a kernel function has no such operator for `{Self}` and `{Rhs}`",
            note = "it has operators for integers of 8 to 64 bits, `f32` and `Complex`; give a \
                    float literal its type, as in `0.5_f32`, and write a helper for a struct"
        )]
        pub trait $Trait<Rhs = Self> {
            type Output;
            fn $method(self, other: Rhs) -> Self::Output;
        }
    )+};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div, Rem::rem, Shl::shl, Shr::shr);

#[diagnostic::on_unimplemented(message = "a kernel function cannot negate a `{Self}`")]
pub trait Neg {
    fn neg(self) -> Self;
}

#[diagnostic::on_unimplemented(
    message = "a kernel function has no `abs` for `{Self}`",
    note = "for a `Complex32`, write `z.norm_sqr().sqrt()`"
)]
pub trait Abs {
    fn abs(self) -> Self;
}

#[diagnostic::on_unimplemented(message = "a kernel function has `pow` only for integers")]
pub trait Pow {
    fn pow(self, exponent: u32) -> Self;
}

#[diagnostic::on_unimplemented(
    message = "a kernel function cannot order values of `{Self}`",
    note = "it can order integers and `f32`"
)]
pub trait Order: Copy {
    type Rank: Ord;

    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;

    /// What the forms `max` and `argmax` compare.
    fn rank(self) -> Self::Rank;
}

macro_rules! operator {
    ($Trait:ident::$method:ident, |$a:ident: $A:ty, $b:ident: $B:ty| -> $Output:ty $body:block) => {
        impl $Trait<$B> for $A {
            type Output = $Output;

            #[inline]
            fn $method(self, $b: $B) -> $Output {
                let $a = self;
                $body
            }
        }
    };
}

macro_rules! shifts {
    ($T:ty: $($Distance:ty),+) => {$(
        operator!(Shl::shl, |a: $T, by: $Distance| -> $T { a.wrapping_shl(by as u32) });
        operator!(Shr::shr, |a: $T, by: $Distance| -> $T { a.wrapping_shr(by as u32) });
    )+};
}

macro_rules! integers {
    ($($T:ty),+) => {$(
        operator!(Add::add, |a: $T, b: $T| -> $T { a.wrapping_add(b) });
        operator!(Sub::sub, |a: $T, b: $T| -> $T { a.wrapping_sub(b) });
        operator!(Mul::mul, |a: $T, b: $T| -> $T { a.wrapping_mul(b) });
        operator!(Div::div, |a: $T, b: $T| -> $T { a.wrapping_div(b) });
        operator!(Rem::rem, |a: $T, b: $T| -> $T { a.wrapping_rem(b) });
        shifts!($T: i8, i16, i32, i64, u8, u16, u32, u64, usize);

        impl Pow for $T {
            #[inline]
            fn pow(self, exponent: u32) -> Self {
                self.wrapping_pow(exponent)
            }
        }

        impl Order for $T {
            type Rank = Self;

            #[inline]
            fn min(self, other: Self) -> Self {
                Ord::min(self, other)
            }

            #[inline]
            fn max(self, other: Self) -> Self {
                Ord::max(self, other)
            }

            #[inline]
            fn rank(self) -> Self {
                self
            }
        }
    )+};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64, usize);

macro_rules! signed {
    ($($T:ty: $neg:path, $abs:path;)+) => {$(
        impl Neg for $T {
            #[inline]
            fn neg(self) -> Self {
                $neg(self)
            }
        }

        impl Abs for $T {
            #[inline]
            fn abs(self) -> Self {
                $abs(self)
            }
        }
    )+};
}

signed! {
    i8: i8::wrapping_neg, i8::wrapping_abs;
    i16: i16::wrapping_neg, i16::wrapping_abs;
    i32: i32::wrapping_neg, i32::wrapping_abs;
    i64: i64::wrapping_neg, i64::wrapping_abs;
    f32: std::ops::Neg::neg, f32::abs;
    f64: std::ops::Neg::neg, f64::abs;
}

macro_rules! floats {
    ($($T:ty),+) => {$(
        operator!(Add::add, |a: $T, b: $T| -> $T { a + b });
        operator!(Sub::sub, |a: $T, b: $T| -> $T { a - b });
        operator!(Mul::mul, |a: $T, b: $T| -> $T { a * b });
        operator!(Div::div, |a: $T, b: $T| -> $T { a / b });
    )+};
}

// Without `f64`, inference would make an `f32` of a literal that Rust takes for an `f64`, and change
// the result. With it, that literal is refused for not being `Data`.
floats!(f32, f64);

impl Order for f32 {
    type Rank = i32;

    #[inline]
    fn min(self, other: Self) -> Self {
        library::minimum(self, other)
    }

    #[inline]
    fn max(self, other: Self) -> Self {
        library::maximum(self, other)
    }

    #[inline]
    fn rank(self) -> i32 {
        library::rank(self)
    }
}

/// num-complex's formulas, on parts that wrap.
macro_rules! complex {
    ($($T:ty),+) => {$(
        operator!(Add::add, |a: Complex<$T>, b: Complex<$T>| -> Complex<$T> {
            Complex::new(a.re.add(b.re), a.im.add(b.im))
        });
        operator!(Sub::sub, |a: Complex<$T>, b: Complex<$T>| -> Complex<$T> {
            Complex::new(a.re.sub(b.re), a.im.sub(b.im))
        });
        operator!(Mul::mul, |a: Complex<$T>, b: Complex<$T>| -> Complex<$T> {
            Complex::new(a.re.mul(b.re).sub(a.im.mul(b.im)), a.re.mul(b.im).add(a.im.mul(b.re)))
        });
        operator!(Mul::mul, |a: Complex<$T>, b: $T| -> Complex<$T> {
            Complex::new(a.re.mul(b), a.im.mul(b))
        });
        operator!(Mul::mul, |a: $T, b: Complex<$T>| -> Complex<$T> { b.mul(a) });
        operator!(Div::div, |a: Complex<$T>, b: $T| -> Complex<$T> {
            Complex::new(a.re.div(b), a.im.div(b))
        });

        impl Neg for Complex<$T> {
            #[inline]
            fn neg(self) -> Self {
                Self::new(self.re.neg(), self.im.neg())
            }
        }
    )+};
}

complex!(i16, i32, i64, f32);

operator!(Div::div, |a: Complex<f32>, b: Complex<f32>| -> Complex<f32> { a / b });

#[inline]
pub fn conj<T: Neg>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.re, z.im.neg())
}

#[inline]
pub fn norm_sqr<T: Copy + Add<Output = T> + Mul<Output = T>>(z: Complex<T>) -> T {
    z.re.mul(z.re).add(z.im.mul(z.im))
}
