//! Text files of numbers.

use std::fs;

use ferrogate_apps::numbers::Table;
use ferrogate_apps::{MAX_FILE_MIB, Radar, SceneRng};
use rand::SeedableRng;
use rand::seq::IndexedRandom;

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
    ] {
        assert_eq!(read(text), Ok(vec![1.0, -2.5, 300.0, 0.0]), "{text:?}");
    }
    assert_eq!(read("1,2\n3, 4"), Ok(vec![1.0, 2.0, 3.0, 4.0]));
}

#[test]
fn a_file_of_the_wrong_length_is_filled_or_cut_with_a_warning() {
    let mut folder = Folder::new();
    folder.write("time_input.txt", "0 ".repeat(300)).write("received_input.txt", "0 0 0 1");
    folder.run(&Radar).unwrap();
    let [long, short] = &folder.warnings[..] else { panic!("{:?}", folder.warnings) };
    assert!(long.contains("time_input.txt has 300 numbers") && long.ends_with("ignored"));
    assert!(short.contains("received_input.txt has 4 numbers") && short.ends_with("zero"));
}

#[test]
fn a_huge_or_binary_file_is_refused() {
    let mut folder = Folder::new();
    folder.write("time_input.txt", b"\xff\xfe1\0").refuses(&Radar, "is not UTF-8");
    let file = fs::File::create(folder.root.path().join("time_input.txt")).unwrap();
    file.set_len((MAX_FILE_MIB << 20) + 1).unwrap();
    folder.refuses(&Radar, "over the limit");
}

#[test]
fn any_text_is_read_or_refused_without_a_panic() {
    let pieces =
        ["1", "0", ".", ",", ";", " ", "\t", "\n", "\r", "\"", "-", "e", "# ", "é", "\u{feff}"];
    let mut rng = SceneRng::seed_from_u64(0);
    let mut tables = 0;
    for length in (0..10).cycle().take(2000) {
        let text: String = (0..length).map(|_| *pieces.choose(&mut rng).unwrap()).collect();
        match read(&text) {
            Ok(numbers) => tables += usize::from(!numbers.is_empty()),
            Err(error) => assert!(error.contains(", line "), "{text:?}: {error}"),
        }
    }
    assert!(tables > 50);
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
        let error = read(text).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
