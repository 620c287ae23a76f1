//! PNG and JPEG files.

use std::fmt::Display;
use std::io::{self, Cursor, Write};
use std::path::Path;

use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, RgbImage};

use crate::{InputError, input};

/// The most pixels in a picture.
pub const MAX_PIXELS: u64 = 1 << 27;

/// Reads a PNG or a JPEG of any colour type, and turns it upright as its camera recorded.
pub fn read(path: &Path) -> Result<RgbImage, InputError> {
    let refuse = |cause: &dyn Display| {
        let message = format!("is not a whole PNG or JPEG picture; save it as one ({cause})");
        InputError::unsuitable(path, message)
    };
    let undecodable = |cause: ImageError| refuse(&cause);
    let file = input::read(path)?;
    if is_cut_jpeg(&file) {
        return Err(refuse(&"it ends early"));
    }
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format();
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

/// Whether a JPEG lacks its end marker. The decoder would paint the rest grey and say nothing.
fn is_cut_jpeg(file: &[u8]) -> bool {
    let Some(mut rest) = file.strip_prefix(b"\xff\xd8") else { return false };
    // The leading segments are skipped, for one of them may hold a thumbnail with its own end.
    while let [0xff, 0xe0..=0xef, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).rev().any(|marker| marker == b"\xff\xd9")
}

pub(crate) fn write_png(file: &mut dyn Write, picture: impl Into<DynamicImage>) -> io::Result<()> {
    picture.into().write_with_encoder(PngEncoder::new(file)).map_err(io::Error::other)
}
