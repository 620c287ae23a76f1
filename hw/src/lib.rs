//! ferrogate's hardware: the accelerators, the AXI shell around each, and the SoC that holds them.

pub mod axi;
pub mod dma;
pub mod export;
pub mod fft;
pub mod float;
pub mod matmul;
pub mod shell;
pub mod soc;
pub mod stream;
pub mod zip;
