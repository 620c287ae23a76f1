//! The kernels that ship with ferrogate.

pub mod fft;
pub mod matmul;
pub mod zip;

use crate::kernel::Kernel;

/// Every built-in kernel.
pub const BUILT_IN: &[&Kernel] = &[&fft::KERNEL, &zip::KERNEL, &matmul::KERNEL];
