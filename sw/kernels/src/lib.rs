//! CPU kernels and golden models.

pub mod zip;
