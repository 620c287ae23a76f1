//! The types of an array's elements.

use std::fmt;
use std::str::FromStr;

use num_complex::{Complex, Complex32, Complex64};

use crate::suggest::advice;

/// A Rust type that has a [`Dtype`].
pub trait Typed: Copy + Send + Sync + 'static {
    /// That type.
    const DTYPE: Dtype;
}

macro_rules! dtypes {
    ($($Variant:ident($Type:ty): $name:literal, $numpy:literal;)+) => {
        /// The type of an array's elements.
        ///
        /// ```
        /// use ferrogate_spec::dtype::{Dtype, Typed};
        ///
        /// assert_eq!("float32".parse(), Ok(f32::DTYPE));
        /// assert_eq!((Dtype::I16.name(), Dtype::I16.bytes()), ("i16", 2));
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
        #[serde(try_from = "String")]
        pub enum Dtype {
            $(#[doc = concat!("`", stringify!($Type), "`.")] $Variant,)+
        }

        impl Dtype {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$Variant),+];

            /// Its name in graph files and on the command line.
            pub const fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }

            /// NumPy's name for it, or for the parts of a `ci16`.
            pub const fn numpy(self) -> &'static str {
                [$($numpy),+][self as usize]
            }

            /// The size of an element.
            pub const fn bytes(self) -> usize {
                [$(size_of::<$Type>()),+][self as usize]
            }
        }

        $(impl Typed for $Type {
            const DTYPE: Dtype = Dtype::$Variant;
        })+
    };
}

dtypes! {
    Bool(bool): "bool", "bool";
    I8(i8): "i8", "int8";
    I16(i16): "i16", "int16";
    I32(i32): "i32", "int32";
    I64(i64): "i64", "int64";
    U8(u8): "u8", "uint8";
    U16(u16): "u16", "uint16";
    U32(u32): "u32", "uint32";
    U64(u64): "u64", "uint64";
    F32(f32): "f32", "float32";
    F64(f64): "f64", "float64";
    Ci16(Complex<i16>): "ci16", "int16";
    Complex64(Complex32): "complex64", "complex64";
    Complex128(Complex64): "complex128", "complex128";
}

impl Dtype {
    /// Whether an element has a real and an imaginary part.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::Ci16 | Self::Complex64 | Self::Complex128)
    }

    /// Whether its numbers are floating-point.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64 | Self::Complex64 | Self::Complex128)
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl FromStr for Dtype {
    type Err = String;

    /// Takes our name or NumPy's.
    fn from_str(name: &str) -> Result<Self, String> {
        if ["complex", "c32", "c64", "cf32"].contains(&name) {
            return Ok(Self::Complex64);
        }
        let found = Self::ALL.iter().find(|dtype| [dtype.name(), dtype.numpy()].contains(&name));
        found.copied().ok_or_else(|| format!("`{name}` is no type; {}", advice(name, Self::ALL)))
    }
}

impl TryFrom<String> for Dtype {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
