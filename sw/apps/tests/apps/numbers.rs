//! Text files of numbers.

use std::fs;

use ferrogate_apps::Radar;
use ferrogate_apps::numbers::Table;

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
fn an_empty_column_is_an_error_only_where_numbers_are_missing() {
    let mut folder = Folder::new();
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
