//! CPU kernels and golden models.
//!
//! The kernels are fast and the [`golden`] models are plain. [`compare`] holds any implementation,
//! in software or hardware, to the accuracy that ferrogate promises.

pub mod compare;
pub mod conv;
pub mod fft;
pub mod golden;
pub mod matmul;
mod unpacked;
pub mod zip;
