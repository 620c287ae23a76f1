use ferrogate::prelude::*;

/// A filter of 16 taps, which are set for each job.
#[kernel(window)]
pub fn fir(x: [i16; 16], #[param] taps: [i16; 16]) -> i32 {
    let mut sum = 0;
    for i in 0..16 {
        sum += x[15 - i] as i32 * taps[i] as i32;
    }
    sum
}
