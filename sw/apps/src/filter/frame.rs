//! Pictures as the convolution takes and gives them.

use std::io;
use std::path::Path;

use bytemuck::pod_collect_to_vec as copy;
use ferrogate_runtime::tasks::{Pixel, Size};
use image::{DynamicImage, ImageBuffer};

use crate::{InputError, picture};

pub const SCENE_SIZE: Size = Size { width: 320, height: 180 };

/// What a result takes over from its picture.
#[derive(Clone, Copy)]
pub struct Format {
    pub size: Size,
    pub has_alpha: bool,
    /// Each channel has 16 bits, so a pixel is two words.
    pub is_deep: bool,
}

/// A picture in RGBA.
pub struct Frame {
    pub format: Format,
    pub pixels: Vec<Pixel>,
}

impl Frame {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let picture = picture::decode(path)?;
        let size = Size { width: picture.width() as usize, height: picture.height() as usize };
        let is_deep = picture.color().bytes_per_pixel() > picture.color().channel_count();
        let format = Format { size, has_alpha: picture.has_alpha(), is_deep };
        let pixels = match is_deep {
            true => copy(&picture.into_rgba16()),
            false => copy(&picture.into_rgba8()),
        };
        Ok(Self { format, pixels })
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
        let format = Format { size: SCENE_SIZE, has_alpha: true, is_deep: false };
        Self { format, pixels: places.map(pixel).collect() }
    }
}

/// A result, encoded.
pub struct Png {
    pub size: Size,
    pub checksum: u32,
    pub file: Vec<u8>,
}

impl Png {
    pub fn of(Format { size, has_alpha, is_deep }: Format, pixels: &[Pixel]) -> io::Result<Self> {
        let (width, height) = (size.width as u32, size.height as u32);
        let rgba = match is_deep {
            true => {
                ImageBuffer::from_raw(width, height, copy(pixels)).map(DynamicImage::ImageRgba16)
            }
            false => {
                ImageBuffer::from_raw(width, height, copy(pixels)).map(DynamicImage::ImageRgba8)
            }
        };
        let rgba = rgba.expect("a result has its frame's size");
        let picture = match (has_alpha, is_deep) {
            (true, _) => rgba,
            (false, true) => rgba.into_rgb16().into(),
            (false, false) => rgba.into_rgb8().into(),
        };
        let mut file = Vec::new();
        picture::write_png(&mut file, picture)?;
        Ok(Self { size, checksum: checksum(pixels), file })
    }
}

/// The CRC-32 of the RGBA bytes.
pub fn checksum(pixels: &[Pixel]) -> u32 {
    crc32fast::hash(bytemuck::cast_slice(pixels))
}
