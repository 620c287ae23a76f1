use ferrogate::prelude::*;

/// The strength of the edge at each pixel of a grey picture.
#[kernel(window)]
pub fn sobel(p: [[u8; 3]; 3]) -> u8 {
    let (mut across, mut down) = (0, 0);
    for (i, weight) in [(0, 1), (1, 2), (2, 1)] {
        across += weight * (p[i][2] as i32 - p[i][0] as i32);
        down += weight * (p[2][i] as i32 - p[0][i] as i32);
    }
    (across * across + down * down).isqrt().min(255) as u8
}
