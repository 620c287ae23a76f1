//! Text files of numbers.

use std::f64::consts::PI;
use std::fs;

use ferrogate_apps::Radar;
use ferrogate_apps::numbers::Table;
use num_complex::{Complex32, Complex64};

use crate::Folder;

fn read(text: &str) -> Result<Vec<f64>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Table::read(file.path()).map(|table| table.numbers).map_err(|error| error.to_string())
}

#[test]
fn number_files_read_alike_however_they_were_saved() {
    for text in [
        "1 -2.5 300 0",
        "1,-2.5\n3e2,0\n",
        "\u{feff}1, -2.5,\r\n+300.\t.0\r\n\r\n",
        "1\r-2.5\r3E+02\u{a0}0",
        ",1,-2.5,,\n,,,,\n,300,0,,\n",
        "1,-2.5,300\n0,,\n",
        "# re; im\n1,-2.5\n300,0",
        "\"1\";\"-2.5\"\n300;0",
        "#comment\n1 -2.5 # more\n% and more\n  #\n300 0",
        "Echo of run 3\n\nre,im\n1,-2.5\n300,0",
        "channel 1\tchannel 2\n1\t-2.5\t\n300\t0\t\n",
        "\u{feff}sep=;\r\n1;-2,5\r\n300;0",
        "sep=|\n1|-2.5\n300|0",
        ",re,im\n0,1,-2.5\n1,300,0",
        ",0,1\n0,1,-2.5\n1,300,0",
        "\"\",\"V1\",\"V2\"\n\"1\",1,-2.5\n\"2\",300,0",
        "1.0D+00 −2.5d0 3.0D+02 0",
        "1-2.5i,300",
        "i\n1.0 - 2.5i\n300 + 0i",
        " (1.0e+00-2.5e+00j)\n (3.0e+02+0.0e+00j)\n",
    ] {
        assert_eq!(read(text), Ok(vec![1.0, -2.5, 300.0, 0.0]), "{text:?}");
    }
    assert_eq!(read("1,2\n3, 4"), Ok(vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn a_file_of_the_wrong_length_is_filled_or_cut_like_cedr_with_a_warning() {
    let mut folder = Folder::new().padded();
    folder.write("time_input.txt", "0 ".repeat(300)).write("received_input.txt", "0 0 0 1");
    folder.run(&Radar).unwrap();
    let [long, short] = &folder.warnings[..] else { panic!("{:?}", folder.warnings) };
    assert!(long.contains("time_input.txt has 300 numbers") && long.ends_with("ignored"));
    assert!(short.contains("received_input.txt has 4 numbers") && short.ends_with("zero"));
}

#[test]
fn an_empty_column_is_an_error_only_where_numbers_are_missing() {
    let mut folder = Folder::new().padded();
    folder.write("time_input.txt", "0,\n".repeat(256));
    for (row, words) in [("1,\n", "column 2 is empty"), (";1\n", "column 1 is empty")] {
        folder.write("received_input.txt", row.repeat(256)).refuses(&Radar, words);
    }
    folder.write("received_input.txt", "1,0,\n".repeat(256));
    folder.run(&Radar).unwrap();
    assert_eq!(folder.warnings, [""; 0]);
}

#[test]
fn a_bad_token_is_an_error_with_its_line() {
    for (text, message) in [
        ("1\r\n\r\n2 x3", "line 3: `x3` is not a number"),
        ("1\nnan", "line 2: `nan` is not a finite"),
        ("1e39", "line 1: `1e39` is not a finite"),
        ("1\n#DIV/0!", "line 2: `#DIV/0!` is not a number"),
        ("1,2\n3,\n5,6", "line 2: a value is missing"),
        ("1,2\n,4", "line 2: a value is missing"),
        ("1,500;2,500", "line 1: `1,500` is not a number: a comma in it could mark decimals or"),
        ("1\t\t2\n\t3\t4", "line 1: a value is missing"),
        ("1\t2\n\t4", "line 2: a value is missing"),
        ("NA,NA\n1,2", "line 1: `NA` is not a number: it stands for a missing"),
        ("#N/A,2\n1,2", "line 1: `#N/A` is not a number"),
        ("x 1 2\n3 4 5", "line 1: `x` is not a number"),
        ("(1,2)", "it is in brackets"),
        ("1e-60 0", "has no number larger than 1e-60"),
        ("0\n0,05", "line 2: `0,05` could be one number or two"),
        (" \n", "holds no numbers"),
        ("1\n\"\"\n2", "line 2"),
        ("\"1,500\"", "line 1"),
        ("1,2\nTotal,", "line 2: `Total` is not a number: words may only stand above"),
        ("1,,2", "line 1: a value is missing"),
        ("0\n0,25 0,5", "line 2: `0,25` could be one number or two"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}

/// The chirp's times, and a file's worth of its echo, whose lag is 0.04.
fn echo() -> (Folder, Vec<Complex64>) {
    let time = |sample| f64::from(sample) * 2e-6;
    let mut folder = Folder::new();
    folder.write("time_input.txt", (0..256).map(|n| format!("{}\n", time(n))).collect::<String>());
    let chirp =
        (0..).map(|n| Complex64::cis(PI / 2.0 - PI * 500_000.0 / 0.000_512 * time(n).powi(2)));
    (folder, [Complex64::ZERO; 40].into_iter().chain(chirp).take(256).collect())
}

fn lines(samples: &[Complex64], line: fn(usize, f64, f64) -> String) -> String {
    samples.iter().enumerate().map(|(n, z)| line(n, z.re, z.im)).collect()
}

#[test]
fn an_echo_has_its_lag_in_every_layout_that_is_clear() {
    let (mut folder, samples) = echo();
    for text in [
        lines(&samples, |_, re, im| format!("{re},{im}\n")),
        lines(&samples, |_, re, im| format!("{re} {im} ")),
        lines(&samples, |_, re, im| format!("{re}\n{im}\n")),
        lines(&samples, |_, re, im| format!("{re}{im:+}i,")),
        lines(&samples, |_, re, im| format!(" ({re:e}{im:+e}j)\n")),
        ",0,1\n".to_owned() + &lines(&samples, |n, re, im| format!("{n},{re},{im}\n")),
    ] {
        let answer = folder.write("received_input.txt", text).run(&Radar).unwrap();
        assert_eq!(answer.values["lag"], 0.04);
    }
    assert_eq!(folder.warnings, [""; 0]);

    let narrow: Vec<_> = samples.iter().map(|z| Complex32::new(z.re as f32, z.im as f32)).collect();
    let parts: Vec<f32> = bytemuck::cast_slice(&narrow).to_vec();
    let lag = |folder: &mut Folder| folder.run(&Radar).map(|answer| answer.values["lag"].clone());
    assert_eq!(lag(folder.save("input/received_input.npy", &[256], samples)), Ok(0.04.into()));
    assert_eq!(lag(folder.save("input/received_input.npy", &[1, 256], narrow)), Ok(0.04.into()));
    for (shape, fits) in [(&[256, 2][..], true), (&[2, 256], false), (&[4, 8, 16], false)] {
        let found = lag(folder.save("input/received_input.npy", shape, parts.clone()));
        assert_eq!(found.ok(), fits.then(|| 0.04.into()));
    }
    folder.save("input/received_input.npy", &[512], vec![f32::NAN; 512]).refuses(&Radar, "finite");
}

#[test]
fn an_echo_that_does_not_fit_is_refused_with_what_was_found_and_expected() {
    let (mut folder, samples) = echo();
    let pairs = |samples| lines(samples, |_, re, im| format!("{re},{im}\n"));
    let reals = lines(&samples, |_, re, _| format!("{re} "));
    let imaginaries = lines(&samples, |_, _, im| format!("{im} "));
    for (text, found, cause) in [
        (lines(&samples, |n, re, im| format!("{n},{re},{im}\n")), "as 256×3", "like an index"),
        (lines(&samples, |n, re, _| format!("{n},{re}\n")), "first column", "like an index"),
        (format!("0,1\n{}", pairs(&samples)), "as 257×2", "like a header"),
        (format!("im,re\n{}", pairs(&samples)), "`im` and `re`", "real part before"),
        (format!("{reals}\n{imaginaries}"), "as 2×256", "real part before"),
        (pairs(&samples[..30]), "has 60 numbers", "512 numbers"),
    ] {
        let error = folder.write("received_input.txt", text).run(&Radar).unwrap_err();
        let words = [found, cause, "should hold 256 complex samples", "--pad-like-cedr"];
        assert!(words.iter().all(|words| error.contains(words)), "{error}");
    }
}
