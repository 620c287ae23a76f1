//! PNG and JPEG files.

use std::io::{self, Cursor, Write};
use std::path::Path;

use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageDecoder, ImageReader, RgbImage};

use crate::{InputError, input};

/// The most pixels in a picture.
pub const MAX_PIXELS: u64 = 1 << 27;

/// Reads a PNG or a JPEG of any colour type, and turns it upright as its camera recorded.
pub fn read(path: &Path) -> Result<RgbImage, InputError> {
    let undecodable = |cause: image::ImageError| {
        let message = format!("is not a whole PNG or JPEG picture; save it as one ({cause})");
        InputError::unsuitable(path, message)
    };
    let reader = ImageReader::new(Cursor::new(input::read(path)?)).with_guessed_format();
    let decoder = reader.map_err(Into::into).and_then(ImageReader::into_decoder);
    let mut decoder = decoder.map_err(undecodable)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        let message =
            format!("is {width}×{height}, over the limit of {MAX_PIXELS} pixels; scale it down");
        return Err(InputError::unsuitable(path, message));
    }
    let orientation = decoder.orientation().map_err(undecodable)?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    picture.apply_orientation(orientation);
    Ok(picture.into_rgb8())
}

pub(crate) fn write_png(file: &mut dyn Write, picture: impl Into<DynamicImage>) -> io::Result<()> {
    picture.into().write_with_encoder(PngEncoder::new(file)).map_err(io::Error::other)
}
