//! PNG and JPEG files.

use std::fmt::Display;
use std::io::{self, Cursor, Write};
use std::path::Path;

use image::codecs::png::PngEncoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, RgbImage};

use crate::{InputError, MAX_FILE_MIB};

/// The most pixels in a picture.
pub const MAX_PIXELS: u64 = 1 << 27;

/// Reads a PNG or a JPEG of any colour type, and turns it upright as its camera recorded.
pub fn decode(path: &Path) -> Result<DynamicImage, InputError> {
    let mut decoder = open(path)?;
    let orientation = decoder.orientation().map_err(|cause| damaged(path, cause))?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(|cause| damaged(path, cause))?;
    picture.apply_orientation(orientation);
    Ok(picture)
}

/// As [`decode`], but not turned.
pub fn decode_as_stored(path: &Path) -> Result<DynamicImage, InputError> {
    DynamicImage::from_decoder(open(path)?).map_err(|cause| damaged(path, cause))
}

/// As [`decode`], in RGB.
pub fn read(path: &Path) -> Result<RgbImage, InputError> {
    decode(path).map(DynamicImage::into_rgb8)
}

/// Checks all that can be checked without decoding the picture, and gives its size in RGBA: a word
/// for each pixel, or two if its channels have 16 bits.
pub fn count_words(path: &Path) -> Result<usize, InputError> {
    let decoder = open(path)?;
    Ok((decoder.total_bytes() / u64::from(decoder.color_type().channel_count())) as usize)
}

fn open(path: &Path) -> Result<impl ImageDecoder + use<>, InputError> {
    let file = ferrogate_files::read(path, MAX_FILE_MIB)?;
    if is_cut_jpeg(&file) {
        return Err(damaged(path, "it ends early"));
    }
    let reader = ImageReader::new(Cursor::new(file)).with_guessed_format();
    let decoder = reader.map_err(ImageError::from).and_then(ImageReader::into_decoder);
    let decoder = decoder.map_err(|cause| damaged(path, cause))?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MAX_PIXELS {
        let message =
            format!("is {width}×{height}, over the limit of {MAX_PIXELS} pixels; scale it down");
        return Err(InputError::unsuitable(path, message));
    }
    Ok(decoder)
}

fn damaged(path: &Path, cause: impl Display) -> InputError {
    let message = format!("is not a whole PNG or JPEG picture; save it as one ({cause})");
    InputError::unsuitable(path, message)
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
