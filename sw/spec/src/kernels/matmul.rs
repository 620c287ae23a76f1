//! Products of row-major matrices.

use crate::kernel::Setting::Name;
use crate::kernel::{Arguments, Kernel, Parameter};

/// The largest M, K or N of one job.
pub const MAX_DIMENSION: usize = (1 << 24) - 1;

/// The arithmetic of one unit.
pub const DTYPE: Parameter = Parameter {
    name: "dtype",
    meaning: "`i32`, wrapping, or `f32`, which also does complex products",
    default: Name("i32"),
    choices: &[Name("i32"), Name("f32")],
};

/// The matmul accelerator.
pub const KERNEL: Kernel =
    Kernel { name: "matmul", id: 3, parameters: &[DTYPE], arguments: <Job>::LAYOUT };

crate::arguments! {
    /// C = A·B, where A is M×K and B is K×N. C overlaps neither.
    pub struct Job {
        /// Address of A
        a,
        /// Bytes from one row of A to the next
        a_stride,
        /// Address of B
        b,
        /// Bytes from one row of B to the next
        b_stride,
        /// Address of C
        c,
        /// Bytes from one row of C to the next
        c_stride,
        /// Rows of A and C, at least 1
        m,
        /// Columns of A and rows of B, at least 1
        k,
        /// Columns of B and C, at least 1
        n,
        /// 1 if the elements are complex f32, else 0
        complex,
    }
}
