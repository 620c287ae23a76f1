//! Temporal mitigation and matmul on users' files.

use ferrogate_apps::{Matmul, TemporalMitigation};

use crate::{Folder, text};

fn table(rows: usize, columns: usize, value: impl Fn(usize, usize) -> f64) -> String {
    let line =
        |row| (0..columns).map(|column| format!("{:e} ", value(row, column))).collect::<String>();
    (0..rows).map(|row| line(row) + "\n").collect()
}

/// Interferers that between them fill the first samples, one each, and nothing else.
fn jammed(channels: usize, interferers: usize, samples: usize, loudness: f64) -> Folder {
    let s = |row, column| if column <= row { loudness * (column + 1) as f64 } else { 0.0 };
    let mut folder = Folder::new();
    folder.write("z.txt", table(channels, samples, |row, column| (row + column) as f64));
    folder.write("zimag.txt", table(channels, samples, |_, _| -5.0));
    folder.write("s.txt", table(interferers, samples, s));
    folder
        .write("simag.txt", table(interferers, samples, |row, column| s(row, column) * row as f64));
    folder
}

#[test]
fn every_value_follows_the_formula_at_any_shape_and_loudness() {
    for (channels, interferers, samples, loudness) in
        [(4, 4, 64, 1.0), (4, 4, 64, 1e30), (4, 4, 64, 1e-30), (5, 3, 101, 1.0), (8, 8, 32, 1.0)]
    {
        let answer =
            jammed(channels, interferers, samples, loudness).run(&TemporalMitigation).unwrap();
        let text = text(&answer, "temporal_mitigation_output.txt");
        let (re, im) =
            text.strip_prefix("Real part: \n").unwrap().split_once("\nImag part: \n").unwrap();
        let parts = [(re, 0.1, 0.0), (im, 0.0, -0.5)];
        for (block, slope, level) in parts {
            let z = |sum: usize| level + slope * sum as f64;
            assert_eq!(block.lines().count(), channels);
            for (row, line) in block.lines().enumerate() {
                assert_eq!(line.split_terminator(", ").count(), samples);
                for (column, value) in line.split_terminator(", ").enumerate() {
                    let expected = if column < interferers { 0.0 } else { z(row + column) };
                    assert!((value.parse::<f64>().unwrap() - expected).abs() < 1e-5, "{text}");
                }
            }
        }
    }
}

#[test]
fn dependent_interferers_and_unequal_shapes_are_errors() {
    let mut folder = jammed(4, 4, 64, 0.0);
    folder.refuses(&TemporalMitigation, "singular: row 1");
    let powers = |row: usize, column: usize| (column as f64 - 30.0).powi([0, 1, 1, 2][row]);
    folder.write("s.txt", table(4, 64, powers)).refuses(&TemporalMitigation, "singular: row 3");
    folder.write("s.txt", table(4, 65, powers));
    folder.refuses(
        &TemporalMitigation,
        "s.txt is taken as 4×65, but the files before it call for 4×64",
    );
    folder.write("z.txt", "1\n".repeat(600)).refuses(&TemporalMitigation, "limit of 512 rows");
}

#[test]
fn a_product_wraps() {
    let mut folder = Folder::new();
    folder.write("a.csv", "1,2,3\n65536,0,-1\n").write("b.txt", "65536 1\n0 2.0\n7 -3e0");
    assert_eq!(text(&folder.run(&Matmul).unwrap(), "c.txt"), "65557 -4 \n-7 65539 \n");
    assert!(matches!(&folder.warnings[..], [warning] if warning.contains("wrap")));
}

#[test]
fn arrays_of_a_wider_type_are_multiplied_exactly_or_refused() {
    let mut folder = Folder::new();
    folder.save("a.npy", &[1, 2], vec![100_000_i64; 2]).save("b.npy", &[2, 1], vec![3.0, 4.0]);
    assert_eq!(text(&folder.run(&Matmul).unwrap(), "c.txt"), "700000 \n");
    folder.save("b.npy", &[2, 1], vec![100_000_i64; 2]).refuses(&Matmul, "range of an int32");
    folder.save("b.npy", &[2, 1], vec![0.5, 1.0]).refuses(&Matmul, "0.5, which is no int32");
    folder.write("b.txt", "1\n1").run(&Matmul).unwrap();
    assert!(folder.warnings[0].contains("b.txt, and not"), "{:?}", folder.warnings);
}

#[test]
fn labels_that_are_numbers_are_never_taken_for_a_matrixs_data() {
    for (a, words) in [("0,1,2\n5,9,7", "like a header"), ("0,5,9\n1,9,7\n2,4,4", "like an index")]
    {
        Folder::new().write("a.csv", a).write("b.txt", "1\n1\n1").refuses(&Matmul, words);
    }
    for (a, c) in [("0,1,2\n3,4,5", "3 \n12 \n"), (",0,1,2\n0,5,9,7", "21 \n")] {
        let answer = Folder::new().write("a.csv", a).write("b.txt", "1\n1\n1").run(&Matmul);
        assert_eq!(text(&answer.unwrap(), "c.txt"), c);
    }
    let mut folder = jammed(2, 1, 3, 1.0);
    folder.write("z.txt", "0 1 2\n0.5 3 1").refuses(&TemporalMitigation, "like a header");
    folder.write("z.txt", "0 0.5 3\n1 7 1").refuses(&TemporalMitigation, "like an index");
}

#[test]
fn a_product_of_several_bands_keeps_its_rows_in_order() {
    let (rows, side) = (100, 256);
    let element = |row: usize, column: usize| (row * side + column) as f64;
    let mirror = |row, column| f64::from(row + column == side - 1);
    let mut folder = Folder::new();
    folder.write("a.txt", table(rows, side, element)).write("b.txt", table(side, side, mirror));
    let product = text(&folder.run(&Matmul).unwrap(), "c.txt");
    let mirrored = (0..rows).flat_map(|row| (0..side).rev().map(move |at| element(row, at)));
    assert!(product.split_whitespace().map(|it| it.parse::<f64>().unwrap()).eq(mirrored));
}

#[test]
fn matrices_that_cannot_be_multiplied_are_refused() {
    let tall = "1\n".repeat(6000);
    for (a, b, words) in [
        ("1 2\n\n3", "1\n2", "a.txt, line 3: 1 numbers, but line 1 has 2"),
        ("1 2", "1\n2.5", "b.txt, line 2: 2.5 is not an int32"),
        ("2147483648", "1", "line 1: 2147483648 is not an int32"),
        ("1 2", "x,y\n1,\n2,", "its column 2 is empty"),
        ("1 2", "1 2", "B needs a row for each column of A"),
        (&tall, &tall.replace('\n', " "), "at most 33554432 elements"),
    ] {
        Folder::new().write("a.txt", a).write("b.txt", b).refuses(&Matmul, words);
    }
}
