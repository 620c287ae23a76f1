//! Products of dense row-major matrices.

use ferrogate_spec::shape::Shape;
use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2, LinalgScalar};
use num_complex::Complex32;

use crate::compare::{self, Accuracy, Mismatch};
use crate::golden;

/// A type that matrices can hold.
pub trait Element: Copy + Default {
    /// Overwrites `c` with `a`·`b`. Integers wrap.
    ///
    /// # Panics
    /// If a slice's length does not fit `shape`.
    fn multiply(shape: Shape, a: &[Self], b: &[Self], c: &mut [Self]);

    /// Holds `actual` to the accuracy promised for `a`·`b` in this type.
    fn check(shape: Shape, a: &[Self], b: &[Self], actual: &[Self]) -> Result<Accuracy, Mismatch>;
}

impl Element for i32 {
    fn multiply(shape: Shape, a: &[Self], b: &[Self], c: &mut [Self]) {
        assert_eq!([a.len(), b.len(), c.len()], shape.lengths(), "operands of {shape}");
        c.fill(0);
        add_wrapping_product(shape, a, b, c);
    }

    fn check(shape: Shape, a: &[Self], b: &[Self], actual: &[Self]) -> Result<Accuracy, Mismatch> {
        compare::exact(&golden::matmul_i32(shape, a, b), actual)
    }
}

macro_rules! float_element {
    ($($Float:ty),+) => {$(
        impl Element for $Float {
            fn multiply(shape: Shape, a: &[Self], b: &[Self], c: &mut [Self]) {
                gemm(shape, a, b, c);
            }

            fn check(shape: Shape, a: &[Self], b: &[Self], actual: &[Self]) -> Result<Accuracy, Mismatch> {
                compare::float_matmul(shape, a, b, actual)
            }
        }
    )+};
}

float_element!(f32, Complex32);

fn gemm<T: LinalgScalar>(Shape { m, k, n }: Shape, a: &[T], b: &[T], c: &mut [T]) {
    let a = ArrayView2::from_shape((m, k), a).expect("A is M×K");
    let b = ArrayView2::from_shape((k, n), b).expect("B is K×N");
    let mut c = ArrayViewMut2::from_shape((m, n), c).expect("C is M×N");
    general_mat_mul(T::one(), &a, &b, T::zero(), &mut c);
}

/// Columns of C that are summed in registers.
const PANEL_WIDTH: usize = 32;
/// Rows of B in a panel, which then fills half of a 32 KiB cache.
const PANEL_DEPTH: usize = 128;

/// Packs B a panel at a time, and runs every row of A past the panel.
#[multiversion::multiversion(targets("x86_64+avx2", "x86_64+sse4.1"))]
fn add_wrapping_product(shape: Shape, a: &[i32], b: &[i32], c: &mut [i32]) {
    let Shape { k, n, .. } = shape;
    let mut panel = [[0; PANEL_WIDTH]; PANEL_DEPTH];
    for top in (0..k).step_by(PANEL_DEPTH) {
        let depth = PANEL_DEPTH.min(k - top);
        for left in (0..n).step_by(PANEL_WIDTH) {
            let width = PANEL_WIDTH.min(n - left);
            for (packed, row) in panel.iter_mut().zip(b[top * n..].chunks(n)) {
                packed[..width].copy_from_slice(&row[left..][..width]);
            }
            for (a_row, c_row) in a.chunks(k).zip(c.chunks_mut(n)) {
                let mut sums = [0_i32; PANEL_WIDTH];
                for (factor, packed) in a_row[top..][..depth].iter().zip(&panel) {
                    for (sum, element) in sums.iter_mut().zip(packed) {
                        *sum = sum.wrapping_add(factor.wrapping_mul(*element));
                    }
                }
                for (total, sum) in c_row[left..].iter_mut().zip(sums) {
                    *total = total.wrapping_add(sum);
                }
            }
        }
    }
}
