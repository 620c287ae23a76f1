//! The jobs of the built-in kernels.

pub mod fft;
pub mod matmul;
pub mod zip;
