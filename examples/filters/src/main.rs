//! The `ferrogate` command with four kernel functions and an application of them.

mod fir;
mod sobel;
mod tone;

fn main() -> std::process::ExitCode {
    let registry = ferrogate::Registry::default().kernel(fir::FIR).kernel(sobel::SOBEL);
    registry.kernel(tone::POWER).kernel(tone::STRONGEST).app(&tone::Tone).main("filters")
}
