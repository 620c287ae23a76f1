//! The shape of a matrix product.

use std::fmt;

/// An M×K matrix times a K×N one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Shape {
    /// Rows of A and C.
    pub m: usize,
    /// Columns of A and rows of B.
    pub k: usize,
    /// Columns of B and C.
    pub n: usize,
}

impl Shape {
    /// The elements in A, B and C, or `usize::MAX` where there are more.
    pub fn lengths(self) -> [usize; 3] {
        let Self { m, k, n } = self;
        [m.saturating_mul(k), k.saturating_mul(n), m.saturating_mul(n)]
    }

    /// The multiplications in the product, or `u64::MAX` if there are more.
    pub fn multiplications(self) -> u64 {
        (self.m as u64).saturating_mul(self.k as u64).saturating_mul(self.n as u64)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.m, self.k, self.n)
    }
}
