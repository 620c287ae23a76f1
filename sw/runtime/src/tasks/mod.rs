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

use crate::{Array, Element};

/// Holds a routine's inputs to the lengths that it was made for.
fn check_lengths<T: Element, const N: usize>(
    inputs: &[Array<T>],
    expected: [usize; N],
) -> Result<(), String> {
    let lengths = || inputs.iter().map(Array::len);
    match lengths().eq(expected) {
        true => Ok(()),
        false => Err(format!(
            "the inputs' lengths are {:?}, not {expected:?}",
            Vec::from_iter(lengths())
        )),
    }
}

/// The cycles in which a DMA engine moves `rows` rows of `beats`. It has 8 bursts in flight, so
/// short rows are held up by the `round_trip` to memory.
fn row_cycles(rows: u64, beats: u64, round_trip: u64) -> u64 {
    (rows * beats).max(rows * (round_trip + 2 * beats) / 8)
}

const READ_ROUND_TRIP: u64 = 28;
const WRITE_ROUND_TRIP: u64 = 30;
