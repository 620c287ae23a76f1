//! Whole designs, run cycle by cycle through the real driver.

mod fft;
mod float;
mod lockstep;
mod matmul;
mod operands;
mod support;
mod zip;
