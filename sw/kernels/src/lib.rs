//! CPU kernels and golden models.
