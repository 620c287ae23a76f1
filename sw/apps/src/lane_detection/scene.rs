//! A straight road of three lanes, seen from the middle one.

use image::RgbImage;
use rand::{Rng, RngCore};

use super::MEASURING_ROW;
use crate::SceneRng;

pub const SIZE: (u32, u32) = (960, 540);
const HORIZON: usize = 305;
const SKY: [u8; 3] = [120, 170, 215];
const ASPHALT: u8 = 80;
/// The asphalt's grain, as a mask of random bits.
const GRAIN: u8 = 31;
const WHITE: [u8; 3] = [235, 235, 235];
const YELLOW: [u8; 3] = [230, 190, 60];
/// Half of a marking's width, for each row below the horizon.
const HALF_WIDTH: f32 = 0.05;
/// A dash and its gap, in distance ahead, where the row `n` below the horizon is 1/`n` away.
const DASH_PERIOD: f32 = 0.004;

/// The picture, and where the lane's sides cross the measuring row.
pub fn road(rng: &mut SceneRng) -> (RgbImage, [f32; 2]) {
    let (width, height) = SIZE;
    let row_bytes = 3 * width as usize;
    let mut pixels = SKY.repeat(width as usize * height as usize);
    let road = &mut pixels[HORIZON * row_bytes..];
    rng.fill_bytes(road);
    road.iter_mut().for_each(|byte| *byte = ASPHALT + (*byte & GRAIN));

    let vanishing_x = rng.random_range(440.0..520.0);
    let (left, right) = (-rng.random_range(0.9..1.7_f32), rng.random_range(0.9..1.7));
    let (lane, phase) = (right - left, rng.random::<f32>());
    let markings = [
        (left - lane, YELLOW, 1.0),
        (left, WHITE, 0.5),
        (right, WHITE, 1.0),
        (right + lane, WHITE, 1.0),
    ];
    for (below, row) in road.chunks_mut(row_bytes).enumerate().skip(1) {
        let below = below as f32;
        for (slope, colour, painted_share) in markings {
            if (1.0 / below / DASH_PERIOD + phase).fract() < painted_share {
                let [start, end] = [slope - HALF_WIDTH, slope + HALF_WIDTH].map(|edge| {
                    (vanishing_x + edge * below).ceil().clamp(0.0, width as f32) as usize
                });
                row.as_chunks_mut().0[start..end].fill(colour);
            }
        }
    }
    let below = (MEASURING_ROW * height as f32).round() - HORIZON as f32;
    let picture = RgbImage::from_raw(width, height, pixels).expect("each pixel has three bytes");
    (picture, [left, right].map(|slope| vanishing_x + slope * below))
}
