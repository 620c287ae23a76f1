//! ferrogate's hardware: the accelerators, the AXI shell around each, and the SoC that holds them.

pub mod axi;
pub mod conv;
pub mod dma;
pub mod export;
pub mod fft;
pub mod float;
pub mod matmul;
pub mod shell;
pub mod soc;
pub mod stream;
pub mod zip;

/// Everything that the file of a datapath needs in scope: the language, the shell and its streams.
pub mod prelude {
    pub use ferrogate_hdl::prelude::*;

    pub use crate::datapath;
    pub use crate::dma::{Beat, Region, Series, Span};
    pub use crate::shell::{Datapath, Job, ShellPorts};
    pub use crate::soc::Accelerator;
    pub use crate::stream::{Receiver, Sender, SkidBuffer, Validity};
}
