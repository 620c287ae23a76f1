//! The applications on the `cpu` platform, and their input files.

use std::fs;

use ferrogate_apps::{BUILT_IN, numbers};
use ferrogate_runtime::{Launch, Platform, Runtime};

/// The numbers or the error, and the warnings.
fn read(text: &str, wanted: usize) -> (Result<Vec<f64>, String>, Vec<String>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let mut warnings = Vec::new();
    let numbers = numbers::read(file.path(), wanted, &mut |warning| warnings.push(warning));
    (numbers.map_err(|error| error.to_string()), warnings)
}

#[test]
fn every_app_finds_the_answer_of_its_own_scenes() {
    for app in BUILT_IN {
        let body = &app.load(None, &mut |warning| panic!("{warning}")).unwrap();
        let launch = |seed| Launch::new(app.name(), move |context| body(context, seed));
        let report = Runtime::new(Platform::Cpu).run((0..300).map(launch).collect()).unwrap();
        for result in report.results {
            let answer = result.unwrap().unwrap();
            assert_eq!(answer.passed, Some(true), "{}", answer.summary);
        }
    }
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
        "\"1\";\"-2.5\"\n300;0",
    ] {
        assert_eq!(read(text, 4), (Ok(vec![1.0, -2.5, 300.0, 0.0]), vec![]), "{text:?}");
    }
    assert_eq!(read("1,2\n3, 4", 4).0, Ok(vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn a_file_of_the_wrong_length_is_filled_or_cut_with_a_warning() {
    for (wanted, numbers, warning) in [(3, &[1.0, 2.0, 0.0][..], "zero"), (1, &[1.0], "ignored")] {
        let (read, warnings) = read("1 2", wanted);
        assert_eq!(read.unwrap(), numbers);
        assert!(warnings[0].contains("has 2 numbers") && warnings[0].ends_with(warning));
    }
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
        ("1,5;2,5", "line 1: `1,5` is not a number"),
        ("0\n0,05", "line 2: `0,05` could be one number or two"),
        (" \n", "holds no numbers"),
        ("1\n\"\"\n2", "line 2"),
        ("\"1,500\"", "line 1"),
        ("Title,\n1,2", "line 1: `Title` is not a number"),
        ("1,,2", "line 1: a value is missing"),
        ("0\n0,25 0,5", "line 2: `0,25` could be one number or two"),
    ] {
        let error = read(text, 1).0.unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
