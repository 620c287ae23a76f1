//! Whole designs, run cycle by cycle through the real driver.

mod fft;
mod lockstep;
mod matmul;
mod support;
