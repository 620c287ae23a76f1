//! What hardware and software must agree on, each written once: design files, the register map,
//! and every kernel's parameters, job arguments and limits.

pub mod design;
pub mod kernel;
pub mod kernels;
pub mod registers;
pub mod shape;
pub mod suggest;
pub mod toml_file;
pub mod zynq;
