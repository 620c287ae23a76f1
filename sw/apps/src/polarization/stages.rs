//! The graph, and the arithmetic of its stages. Each makes whole rows of pixels.

use std::f32::consts::PI;
use std::ops::Range;

use ferrogate_plan::work::Code;
use ferrogate_plan::{Data, Graph, Node};

pub const MOSAIC: &str = "mosaic";
/// A pixel's red, green and blue are its three low bytes, from the lowest.
pub const COLOUR: &str = "colour";
/// The sum of each row's Stokes vectors.
pub const TOTALS: &str = "totals";

/// The column and row, in each 2×2 cell, of the polarisers at 0°, 45°, 90° and 135°.
pub const POLARISERS: [(usize, usize); 4] = [(1, 1), (1, 0), (0, 0), (0, 1)];

/// Both sides are even.
#[derive(Clone, Copy)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

/// Each stage may be split into as many as `tiles` bands of rows.
pub fn graph(size: Size, tiles: usize) -> Graph {
    let Size { width, height } = size;
    let demosaic =
        move |rows, mosaic: &[&[f32]], out: &mut [f32]| demosaic(size, rows, mosaic[0], out);
    let totals = move |_, stokes: &[&[f32]], sums: &mut [f32]| totals(width, stokes[0], sums);
    let stages = [
        Node::doing(
            "demosaic",
            Code::new("demosaic", [height, 4 * width], 3, demosaic).reading_whole(),
        )
        .after([MOSAIC]),
        Node::doing("stokes", pixelwise("stokes", size, 2, stokes)).after(["demosaic"]),
        Node::doing("polarisation", pixelwise("polarisation", size, 20, polarisation))
            .after(["stokes"]),
        Node::doing(COLOUR, pixelwise(COLOUR, size, 25, colour)).after(["polarisation"]),
        Node::doing(TOTALS, Code::new(TOTALS, [height, 3], width, totals)).after(["stokes"]),
    ];
    let mosaic = Node::input(MOSAIC, Data::of::<f32>(width * height));
    Graph::new([mosaic].into_iter().chain(stages.map(|stage| stage.tiles(tiles))))
}

/// A stage that makes `M` numbers of each pixel's `N`, at so many `flops` for each.
fn pixelwise<O: 'static, const N: usize, const M: usize>(
    name: &'static str,
    Size { width, height }: Size,
    flops: usize,
    convert: impl Fn([f32; N]) -> [O; M] + Send + Sync + 'static,
) -> Code<f32, O> {
    Code::new(name, [height, M * width], flops, move |_, operands, result| {
        for (pixel, converted) in operands[0].as_chunks().0.iter().zip(result.as_chunks_mut().0) {
            *converted = convert(*pixel);
        }
    })
}

/// Each pixel's intensity behind all four polarisers, by bilinear interpolation.
fn demosaic(Size { width, height }: Size, rows: Range<usize>, mosaic: &[f32], result: &mut [f32]) {
    // The nearest positions of that parity on either side, mirrored at the borders.
    let around = |at: usize, parity: usize, length: usize| match at % 2 == parity {
        true => [at; 2],
        false => [at.abs_diff(1), if at + 1 < length { at + 1 } else { at - 1 }],
    };
    for (y, row) in rows.zip(result.as_chunks_mut::<4>().0.chunks_mut(width)) {
        for (channel, (column_parity, row_parity)) in POLARISERS.into_iter().enumerate() {
            let [above, below] =
                around(y, row_parity, height).map(|y| &mosaic[y * width..][..width]);
            for (x, pixel) in row.iter_mut().enumerate() {
                let [left, right] = around(x, column_parity, width);
                pixel[channel] = (above[left] + above[right] + below[left] + below[right]) / 4.0;
            }
        }
    }
}

fn stokes([at_0, at_45, at_90, at_135]: [f32; 4]) -> [f32; 3] {
    [(at_0 + at_45 + at_90 + at_135) / 2.0, at_0 - at_90, at_45 - at_135]
}

/// The mean intensity behind a polariser, the degree from 0 to 1, and the angle from 0 to π.
pub fn polarisation([total, upright, diagonal]: [f32; 3]) -> [f32; 3] {
    let polarised = (upright * upright + diagonal * diagonal).sqrt();
    let degree = if total > 0.0 { (polarised / total).min(1.0) } else { 0.0 };
    let angle = diagonal.atan2(upright) / 2.0;
    [total / 2.0, degree, if angle < 0.0 { angle + PI } else { angle }]
}

/// The angle is the hue, the degree the saturation, and the intensity the value.
fn colour([intensity, degree, angle]: [f32; 3]) -> [i32; 1] {
    let [red, green, blue] = [0.0, 2.0, 4.0].map(|primary| {
        let sixths = (6.0 * angle / PI - primary).abs();
        let fading = (sixths.min(6.0 - sixths) - 1.0).clamp(0.0, 1.0);
        (255.0 * intensity * (1.0 - degree * fading) + 0.5) as u8
    });
    [i32::from_le_bytes([red, green, blue, 0])]
}

fn totals(width: usize, stokes: &[f32], sums: &mut [f32]) {
    for (row, sum) in stokes.chunks(3 * width).zip(sums.as_chunks_mut().0) {
        *sum = total(row);
    }
}

/// The sum of Stokes vectors.
pub fn total(vectors: &[f32]) -> [f32; 3] {
    let add = |sum: [f64; 3], vector: &[f32; 3]| {
        [0, 1, 2].map(|part| sum[part] + f64::from(vector[part]))
    };
    vectors.as_chunks().0.iter().fold([0.0; 3], add).map(|part| part as f32)
}
