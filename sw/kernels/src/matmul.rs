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

/// The columns and rows of B that stay in the cache while every row of A passes.
const PANEL: (usize, usize) = (256, 32);
/// Rows of B that are added to a row of C in one sweep, to save loads and stores of C.
const TERMS: usize = 8;

#[multiversion::multiversion(targets("x86_64+avx2", "x86_64+sse4.1"))]
fn add_wrapping_product(Shape { k, n, .. }: Shape, a: &[i32], b: &[i32], c: &mut [i32]) {
    let (panel_width, panel_depth) = PANEL;
    for left in (0..n).step_by(panel_width) {
        for top in (0..k).step_by(panel_depth) {
            let (width, depth) = (panel_width.min(n - left), panel_depth.min(k - top));
            for (a_row, c_row) in a.chunks(k).zip(c.chunks_mut(n)) {
                let sums = &mut c_row[left..][..width];
                let (groups, rest) = a_row[top..][..depth].as_chunks::<TERMS>();
                let b_from = |row: usize| &b[(top + row) * n + left..];
                for (group, factors) in groups.iter().enumerate() {
                    add_rows(sums, *factors, b_from(group * TERMS), n);
                }
                for (row, factor) in (groups.len() * TERMS..).zip(rest) {
                    add_rows(sums, [*factor], b_from(row), n);
                }
            }
        }
    }
}

/// Adds `N` rows that start `pitch` apart, each times its factor. Inlined so that it is vectorised
/// for each of the caller's targets.
#[inline(always)]
fn add_rows<const N: usize>(sums: &mut [i32], factors: [i32; N], rows: &[i32], pitch: usize) {
    let rows: [_; N] = std::array::from_fn(|row| &rows[row * pitch..][..sums.len()]);
    for (column, sum) in sums.iter_mut().enumerate() {
        for (factor, row) in factors.iter().zip(&rows) {
            *sum = sum.wrapping_add(factor.wrapping_mul(row[column]));
        }
    }
}
