//! Whole designs, run cycle by cycle through the real driver.

mod fft;
mod matmul;
mod support;
