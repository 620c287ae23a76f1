//! Pictures as the convolution takes and gives them.

use std::io;
use std::path::Path;

use ferrogate_runtime::tasks::{Pixel, Size};
use image::{DynamicImage, RgbaImage};

use crate::{InputError, picture};

pub const SCENE_SIZE: Size = Size { width: 320, height: 180 };

/// A picture in RGBA.
pub struct Frame {
    pub size: Size,
    /// Its file had an alpha channel, so its result gets one.
    pub has_alpha: bool,
    pub pixels: Vec<Pixel>,
}

impl Frame {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let picture = picture::decode(path)?;
        Ok(Self {
            size: Size { width: picture.width() as usize, height: picture.height() as usize },
            has_alpha: picture.has_alpha(),
            pixels: bytemuck::pod_collect_to_vec(&picture.into_rgba8()),
        })
    }

    /// Rings around a point, over a chequerboard and a ramp, fading towards the bottom.
    pub fn scene([left, top]: [u8; 2]) -> Self {
        let Size { width, height } = SCENE_SIZE;
        let pixel = |(x, y): (usize, usize)| {
            let ring = (x.abs_diff(left.into()).pow(2) + y.abs_diff(top.into()).pow(2)).isqrt();
            let channels =
                [ring / 8 % 2 * 255, (x / 20 + y / 20) % 2 * 160, x * 255 / width, 255 - y];
            Pixel::from_le_bytes(channels.map(|channel| channel as u8))
        };
        let places = (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
        Self { size: SCENE_SIZE, has_alpha: true, pixels: places.map(pixel).collect() }
    }
}

/// A result, encoded.
pub struct Png {
    pub size: Size,
    pub checksum: u32,
    pub file: Vec<u8>,
}

impl Png {
    pub fn of(size: Size, has_alpha: bool, pixels: &[Pixel]) -> io::Result<Self> {
        let bytes = bytemuck::cast_slice(pixels).to_vec();
        let rgba = RgbaImage::from_raw(size.width as u32, size.height as u32, bytes);
        let rgba = DynamicImage::from(rgba.expect("a result has its frame's size"));
        let mut file = Vec::new();
        picture::write_png(&mut file, if has_alpha { rgba } else { rgba.into_rgb8().into() })?;
        Ok(Self { size, checksum: checksum(pixels), file })
    }
}

/// The CRC-32 of the RGBA bytes.
pub fn checksum(pixels: &[Pixel]) -> u32 {
    crc32fast::hash(bytemuck::cast_slice(pixels))
}
