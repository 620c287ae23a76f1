//! The kernels that ship with ferrogate.

pub mod conv;
pub mod fft;
pub mod matmul;
pub mod zip;

use crate::kernel::Kernel;

/// The kernels that shipped designs may name.
pub const BUILT_IN: &[&Kernel] = &[&fft::KERNEL, &zip::KERNEL, &matmul::KERNEL, &conv::KERNEL];
