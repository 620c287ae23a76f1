//! The software of the built-in kernels.

pub mod conv;
pub mod fft;
pub mod matmul;
pub mod zip;
