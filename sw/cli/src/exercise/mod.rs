//! Runs a kernel through the driver and holds it to its golden model, on any bus.
//!
//! An [`Exercise`] turns a [`Request`] into a [`Trial`] before any hardware is touched, so that bad
//! input is refused at once. The trial then runs on any driver of that design. `sim`, `selftest`,
//! the benchmarks and the checks with outside tools know a kernel through its exercise alone.

mod conv;
mod fft;
mod matmul;
mod request;
mod trial;
mod zip;

use anyhow::Result;
use ferrogate_runtime::remote::Portable;
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::dtype::{Dtype, Typed};
use ferrogate_spec::kernel::Kernel;
use rand::Rng;
pub use rand_pcg::Pcg64;
pub use request::{Noise, Request};
pub use trial::{Layout, Measurement, Trial, Verdict, Workload};

/// The exercise of each built-in kernel.
pub const BUILT_IN: &[&dyn Exercise] = &[&fft::Fft, &zip::Zip, &matmul::Matmul, &conv::Conv];

/// The software side of one kernel.
pub trait Exercise: Sync {
    /// The kernel.
    fn kernel(&self) -> &'static Kernel;

    /// Makes or reads the operands, and picks a unit of `design` for them. A default request gives
    /// one job whose size shows the unit's sustained rate.
    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial>;

    /// The kernel's routines. A daemon's instances can send only these to its units.
    fn routines(&self) -> Vec<Portable> {
        Vec::new()
    }

    /// Short jobs that between them use every mode of `unit`, and pass the edge of each buffer.
    fn corners(&self, _unit: &Unit) -> Vec<Request> {
        [1, 2, 37, 1100].map(Request::sized).into()
    }

    /// One job for `unit` in a random mode, on up to about `elements`, which are at least 8.
    fn draw(&self, _unit: &Unit, elements: usize, random: &mut Pcg64) -> Request {
        Request::sized(random.random_range(1..=elements))
    }
}

impl Trial {
    /// What the registered exercise of `unit`'s kernel makes of `request`, for that very unit.
    pub fn on(unit: &Unit, design: &Design, request: Request) -> Result<Self> {
        let request = Request { unit: Some(unit.name.clone()), ..request };
        crate::registry::exercise(unit.kernel.name)?.prepare(&request, design)
    }
}

/// The elements of a file. A conversion gives a notice.
fn read<T: Typed + bytemuck::Pod>(file: crate::npy::Input) -> Result<Vec<T>> {
    let (path, from) = (file.path.clone(), file.dtype);
    let elements = file.read()?;
    if from != T::DTYPE {
        let (path, from, to) = (path.display(), from.numpy(), T::DTYPE.numpy());
        crate::notice(format!("note: {path} holds {from}; converted to {to}"));
    }
    Ok(elements)
}
