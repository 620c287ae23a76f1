//! Draws what was found onto the picture.

use image::{Rgb, RgbImage};

use super::{Lane, ROAD_TOP};

const ORANGE: Rgb<u8> = Rgb([255, 150, 0]);
const BLUE: Rgb<u8> = Rgb([0, 0, 255]);
const RED: Rgb<u8> = Rgb([255, 0, 0]);
const GREEN: Rgb<u8> = Rgb([0, 255, 0]);

/// Traces each side. With both, adds CEDR's marks: a blue bar between them, a red dot in the middle
/// of the picture and a green one in the middle of the lane.
pub fn annotate(picture: &mut RgbImage, lane: &Lane) {
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    let pen = (width / 400.0).max(1.0);
    for side in lane.sides.iter().flatten() {
        let [far, near] = [ROAD_TOP * height, height].map(|y| [lane.x_at(*side, y), y]);
        stroke(picture, far, near, pen, ORANGE);
    }
    if let [Some(left), Some(right)] = lane.crossings() {
        let point = |x| [x, lane.row()];
        stroke(picture, point(left), point(right), pen, BLUE);
        for (x, colour) in [(width / 2.0, RED), ((left + right) / 2.0, GREEN)] {
            stroke(picture, point(x), point(x), 3.0 * pen, colour);
        }
    }
}

/// Drags a round pen from one point to another.
fn stroke(picture: &mut RgbImage, from: [f32; 2], to: [f32; 2], radius: f32, colour: Rgb<u8>) {
    let steps = (to[0] - from[0]).hypot(to[1] - from[1]).ceil().max(1.0);
    for step in 0..=steps as u32 {
        let [x, y] = [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * step as f32 / steps);
        let around = |centre: f32| (centre - radius) as u32..=(centre + radius) as u32;
        for (column, row) in around(y).flat_map(|row| around(x).map(move |column| (column, row))) {
            if (column as f32 - x).powi(2) + (row as f32 - y).powi(2) <= radius * radius
                && let Some(pixel) = picture.get_pixel_mut_checked(column, row)
            {
                *pixel = colour;
            }
        }
    }
}
