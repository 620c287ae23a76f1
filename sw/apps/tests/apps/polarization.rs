//! Polarization imaging on users' mosaics.

use ferrogate_apps::Polarization;
use image::{ImageBuffer, Luma};

use crate::{Folder, bytes};

/// A 16-bit mosaic whose cells all hold these levels, row by row.
fn folder((width, height): (u32, u32), cell: [u16; 4]) -> Folder {
    let folder = Folder::new();
    let mosaic =
        ImageBuffer::from_fn(width, height, |x, y| Luma([cell[(y % 2 * 2 + x % 2) as usize]]));
    mosaic.save(folder.root.path().join("mosaic.png")).unwrap();
    folder
}

#[test]
fn even_light_gives_its_degree_angle_and_colour() {
    for (cell, degree, angle, colour) in [
        ([0, 100, 100, 200], 1.0, Some(0.0), [128, 0, 0]),
        ([200, 100, 100, 0], 1.0, Some(90.0), [0, 128, 128]),
        ([100, 150, 50, 100], 0.5, Some(45.0), [128, 170, 85]),
        ([100, 50, 150, 100], 0.5, Some(135.0), [128, 85, 170]),
        ([7; 4], 0.0, None, [255; 3]),
        ([0; 4], 0.0, None, [0; 3]),
    ] {
        for size in [(2, 2), (30, 14)] {
            let answer = folder(size, cell).run(&Polarization).unwrap();
            let found =
                |key: &str| answer.values[key].as_f64().map(|value| (value * 1e3).round() / 1e3);
            assert_eq!((found("degree"), found("angle")), (Some(degree), angle), "{cell:?}");
            let picture =
                image::load_from_memory(&bytes(&answer, "polarization.png")).unwrap().into_rgb8();
            assert_eq!(picture.dimensions(), size);
            let mut levels = picture.pixels().flat_map(|pixel| pixel.0.into_iter().zip(colour));
            assert!(levels.all(|(found, wanted)| found.abs_diff(wanted) <= 1), "{cell:?}");
        }
    }
}

#[test]
fn a_mosaic_needs_whole_cells() {
    folder((30, 15), [1; 4]).refuses(&Polarization, "is 30×15; a mosaic has even sides");
    Folder::new().write("mosaic.png", "text").refuses(&Polarization, "not a whole PNG");
}
