//! Lane detection on users' pictures.

use std::io::Cursor;

use ferrogate_apps::{Answer, LaneDetection, SceneRng};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat};
use rand::{Rng, SeedableRng};

use crate::{Folder, bytes};

/// Lines that meet halfway down the picture, and are at the given shares of its width 80% down.
fn road(width: u32, height: u32, sides: &[f32]) -> DynamicImage {
    let pixel = |x, y| {
        let (across, depth) =
            (x as f32 / width as f32 - 0.5, (y as f32 / height as f32 - 0.5) / 0.3);
        let is_paint =
            sides.iter().any(|side| (across - (side - 0.5) * depth).abs() < 0.008 * depth);
        [if is_paint { 220 } else { 70 }].into()
    };
    GrayImage::from_fn(width, height, pixel).into()
}

fn encode(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn detect(file: &[u8]) -> Result<Answer, String> {
    Folder::new().write("picture", file).run_on("picture", &LaneDetection)
}

/// The sides, in hundredths of the width.
fn sides(file: &[u8], width: u32) -> [Option<i32>; 2] {
    let answer = detect(file).unwrap();
    let share = |x: f64| (100.0 * x / f64::from(width)).round() as i32;
    ["left_x", "right_x"].map(|key| answer.values[key].as_f64().map(share))
}

#[test]
fn the_nearest_lines_are_found_at_any_size_and_in_any_colour_type() {
    let lane = |width, height| road(width, height, &[0.1, 0.35, 0.7, 0.85]);
    for (picture, format) in [
        (lane(960, 540), ImageFormat::Png),
        (lane(321, 243).into_luma_alpha16().into(), ImageFormat::Png),
        (lane(300, 500).into_rgba8().into(), ImageFormat::Png),
        (lane(1280, 720), ImageFormat::Jpeg),
        (lane(640, 480).into_rgb8().into(), ImageFormat::Jpeg),
    ] {
        assert_eq!(sides(&encode(&picture, format), picture.width()), [Some(35), Some(70)]);
    }
}

#[test]
fn a_photograph_is_turned_as_its_camera_says() {
    let turn_right = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new(&mut file);
    encoder.set_exif_metadata(turn_right.to_vec()).unwrap();
    road(480, 270, &[0.3, 0.6]).rotate270().write_with_encoder(encoder).unwrap();
    assert_eq!(sides(&file, 480), [Some(30), Some(60)]);
}

#[test]
fn the_annotation_marks_the_lane_and_its_middle() {
    let answer = detect(&encode(&road(960, 540, &[0.35, 0.75]), ImageFormat::Png)).unwrap();
    let picture = image::load_from_memory(&bytes(&answer, "output_fft.png")).unwrap().into_rgb8();
    let colours = [300, 400, 480, 528].map(|x| picture[(x, 432)].0);
    assert_eq!(colours, [[70; 3], [0, 0, 255], [255, 0, 0], [0, 255, 0]]);
    assert_eq!(answer.values["offset"], 48);
}

#[test]
fn no_side_is_made_up() {
    let mut rng = SceneRng::seed_from_u64(0);
    let noise = GrayImage::from_fn(960, 540, |_, _| [rng.random()].into());
    let blotches =
        GrayImage::from_fn(120, 70, |_, _| [if rng.random_ratio(1, 20) { 255 } else { 0 }].into());
    let fence = GrayImage::from_fn(960, 540, |x, _| [if x % 200 < 9 { 255 } else { 0 }].into());
    for picture in [noise.into(), blotches.into(), fence.into(), road(64, 64, &[])] {
        assert_eq!(sides(&encode(&picture, ImageFormat::Png), picture.width()), [None, None]);
    }
    assert_eq!(sides(&encode(&road(480, 270, &[0.7]), ImageFormat::Png), 480), [None, Some(70)]);
}

#[test]
fn unusable_pictures_are_refused() {
    let [png, jpeg] =
        [ImageFormat::Png, ImageFormat::Jpeg].map(|it| encode(&road(200, 100, &[0.3]), it));
    let mut vast = jpeg.clone();
    let frame_header = vast.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    vast[frame_header + 5..][..4].fill(0x3f);
    for (file, words) in [
        (&b"GIF89a"[..], "not a whole PNG or JPEG"),
        (&[], "not a whole PNG or JPEG"),
        (&png[..png.len() / 2], "not a whole PNG or JPEG"),
        (&jpeg[..jpeg.len() - 50], "it ends early"),
        (&vast, "16191×16191, over the limit"),
        (&encode(&road(200, 1, &[]), ImageFormat::Png), "each side needs 32"),
    ] {
        let error = detect(file).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
