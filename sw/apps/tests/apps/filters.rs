//! `filter` on pictures as people save them.

use std::io::Cursor;

use ferrogate_apps::{Answer, Filter, Given, Program};
use image::{DynamicImage, ImageBuffer, ImageFormat, Luma, RgbaImage};

use crate::{Folder, bytes, run};

fn picture() -> DynamicImage {
    RgbaImage::from_fn(5, 4, |x, y| [50 * x, 60 * y, 9, 200 + x].map(|it| it as u8).into()).into()
}

fn encoded(picture: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

fn filter(folder: &mut Folder, mask: &str) -> Result<Answer, String> {
    let (paths, options) = (&[folder.root.path().to_owned()], &[("mask", mask.to_owned())]);
    let warn = &mut |warning| folder.warnings.push(warning);
    let program = Program::of(&Filter, &mut Given { paths, options, warn });
    run(program.map_err(|error| error.to_string())?, 1).remove(0)
}

fn result(answer: &Answer, name: &str) -> DynamicImage {
    image::load_from_memory(&bytes(answer, name)).unwrap()
}

#[test]
fn every_colour_type_comes_through_with_or_without_its_alpha() {
    let all = picture();
    let pictures: [DynamicImage; 6] = [
        all.to_luma8().into(),
        all.to_luma_alpha8().into(),
        all.to_luma16().into(),
        all.to_rgb8().into(),
        all.to_rgba16().into(),
        all,
    ];
    let mut folder = Folder::new();
    for (number, picture) in pictures.iter().enumerate() {
        folder.write(&format!("{number}.PNG"), encoded(picture, ImageFormat::Png));
    }
    let answer = filter(&mut folder, "1").unwrap();
    for (number, picture) in pictures.iter().enumerate() {
        let result = result(&answer, &format!("{number}-custom.png"));
        assert_eq!(result.to_rgba8(), picture.to_rgba8());
        assert_eq!(result.has_alpha(), picture.has_alpha());
    }
}

#[test]
fn a_large_box_blur_keeps_a_flat_picture_at_8_and_16_bits() {
    let mut folder = Folder::new();
    let grey = ImageBuffer::from_pixel(15, 15, Luma([200_u8]));
    let deep = ImageBuffer::from_pixel(15, 15, Luma([40_001_u16]));
    folder.write("grey.png", encoded(&grey.into(), ImageFormat::Png));
    folder.write("deep.png", encoded(&deep.into(), ImageFormat::Png));
    for taps in [9, 169, 225] {
        let answer = filter(&mut folder, &vec![format!("1/{taps}"); taps].join(",")).unwrap();
        let [grey, deep] = ["grey-custom.png", "deep-custom.png"].map(|it| result(&answer, it));
        assert_eq!(grey.as_rgb8().unwrap()[(7, 7)].0, [200; 3]);
        assert_eq!(deep.as_rgb16().unwrap()[(7, 7)].0, [40_001; 3]);
    }
}

#[test]
fn a_photo_is_turned_upright_and_like_names_are_kept_apart() {
    let mut jpeg = encoded(&picture().to_rgb8().into(), ImageFormat::Jpeg);
    let quarter_turn =
        b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    jpeg.splice(2..2, *quarter_turn);
    let mut folder = Folder::new();
    folder.write("a.jpg", jpeg).write("a.png", encoded(&picture(), ImageFormat::Png));
    folder.write("._a.png", "hidden").write("notes.txt", "other").write("old/b.png", "nested");
    let answer = filter(&mut folder, "Sobel").unwrap();
    let widths = ["a-sobel.png", "a-sobel-2.png"].map(|name| result(&answer, name).width());
    assert_eq!((widths, answer.files.len()), ([4, 5], 2));
    assert!(matches!(&folder.warnings[..], [only] if only.ends_with("notes.txt")));
}

#[test]
fn a_mask_is_a_name_a_list_or_a_file() {
    let mut folder = Folder::new();
    folder.write("a.png", encoded(&picture(), ImageFormat::Png));
    folder.write("good.csv", "0.0625,0.125,0.0625\r\n0.125,0.25,0.125\r\n0.0625,0.125,0.0625\r\n");
    folder.write("oblong.txt", "1 2 3\n4 5 6");
    let [good, oblong] = ["good.csv", "oblong.txt"].map(|name| folder.root.path().join(name));
    let list = "[[1/16, 1/8, 1/16], [.125, 0.25, 1/8], [1/16; 2/16; 1/16]]";
    let checksums = ["gaussian", list, good.to_str().unwrap(), "emboss"]
        .map(|mask| filter(&mut folder, mask).unwrap().values["checksum"].clone());
    assert!(checksums[..3].iter().all(|it| *it == checksums[0]) && checksums[3] != checksums[0]);

    for (mask, words) in [
        ("gausian", "did you mean `gaussian`?"),
        ("1,2,3,4", "not 4 numbers"),
        ("", "not 0 numbers"),
        ("1/0", "scale the mask down"),
        (oblong.to_str().unwrap(), "is 2×3"),
    ] {
        let error = filter(&mut folder, mask).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_damaged_picture_is_refused_at_once_or_fails_alone() {
    let (mut folder, file) = (Folder::new(), encoded(&picture(), ImageFormat::Png));
    folder.refuses(&Filter, "holds no PNG or JPEG");
    folder.write("a.png", &file).write("c.png", &file);
    folder.write("b.png", "text").refuses(&Filter, "b.png is not a whole PNG or JPEG");
    let answer = folder.write("b.png", &file[..file.len() - 40]).run(&Filter).unwrap();
    assert!(answer.passed == Some(false) && answer.summary.contains("b.png is not a whole"));
    assert_eq!(answer.files.len(), 2);
}
