//! ferrogate's hardware: the accelerators, the AXI shell around each, and the SoC that holds them.

pub mod axi;
pub mod dma;
pub mod float;
pub mod matmul;
pub mod shell;
pub mod stream;
pub mod zip;
