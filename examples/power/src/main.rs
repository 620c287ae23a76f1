//! The `ferrogate` command with one more kernel: the power |z|² of each complex sample.

mod app;
mod hardware;
mod software;

use ferrogate::spec::kernel::{Arguments, Count, Kernel};

const KERNEL: Kernel = Kernel {
    name: "power",
    id: 256,
    parameters: &[],
    arguments: <Args>::LAYOUT,
    readers: Count::Fixed(1),
    writers: Count::Fixed(1),
};

ferrogate::spec::arguments! {
    /// One job.
    pub struct Args {
        /// Address of the complex samples
        source,
        /// Address of their powers
        destination,
        /// Number of samples
        length,
    }
}

fn main() -> std::process::ExitCode {
    ferrogate::Registry::default()
        .hardware(hardware::POWER)
        .software(&software::PowerExercise)
        .app(&app::Tone)
        .main("power")
}
