//! The built-in tasks. The tests hold each kernel's cycle formula within 5% of its RTL.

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
