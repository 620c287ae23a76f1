//! The built-in tasks.

mod fft;
mod matmul;
mod stage;
mod zip;

pub use ferrogate_spec::kernels::fft::Direction;
pub use ferrogate_spec::kernels::zip::Operation;
pub use ferrogate_spec::shape::Shape;
pub use fft::Fft;
pub use matmul::Matmul;
pub use stage::Stage;
pub use zip::Zip;

/// An estimate of the cycles that any job spends on starting, memory latency and finishing.
const JOB_OVERHEAD_CYCLES: u64 = 120;
