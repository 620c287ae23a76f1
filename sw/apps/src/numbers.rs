//! Text files of decimal numbers.
//!
//! Commas and white space both separate numbers, and `#` starts a comment. A mistake that would
//! shift or change the numbers is an error, never a guess.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// The most of a bad token that a message shows.
const SHOWN_CHARACTERS: usize = 40;

/// An input file that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// It is missing, or is not UTF-8 text.
    #[error("cannot read {} as UTF-8 text: {cause}", .path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// It holds something other than numbers.
    #[error("{}, line {line}: {message}", .path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// The line, counting from 1.
        line: usize,
        /// What is wrong and how to fix it.
        message: String,
    },
}

/// Reads exactly `wanted` numbers. A short file is filled with zeros and a long one is cut, each
/// with a warning.
pub fn read(
    path: &Path,
    wanted: usize,
    warn: &mut dyn FnMut(String),
) -> Result<Vec<f64>, InputError> {
    let text = fs::read_to_string(path)
        .map_err(|cause| InputError::Unreadable { path: path.to_owned(), cause })?;
    let mut numbers = parse(&text).map_err(|(line, message)| InputError::Malformed {
        path: path.to_owned(),
        line,
        message,
    })?;
    if numbers.len() != wanted {
        let rest = if numbers.len() < wanted { "taken as zero" } else { "ignored" };
        let (path, found) = (path.display(), numbers.len());
        warn(format!("{path} has {found} numbers and {wanted} are wanted; the rest are {rest}"));
    }
    numbers.resize(wanted, 0.0);
    Ok(numbers)
}

fn parse(text: &str) -> Result<Vec<f64>, (usize, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let has_points = text.contains('.');
    let mut numbers = Vec::new();
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        let line = line.split('#').next().unwrap_or_default();
        if !has_points && let Some(word) = decimal_comma(line) {
            let fix = "write decimals with a point, or put a space after each separating comma";
            return Err((number, format!("`{word}` could be one number or two; {fix}")));
        }
        // Spreadsheets pad short rows with empty cells.
        let cells = line.trim_matches(|c: char| c == ',' || c.is_whitespace());
        if cells.split(',').skip(1).any(|cell| cell.trim().is_empty()) {
            return Err((
                number,
                "a value is missing between two commas; write 0 there".to_owned(),
            ));
        }
        for token in cells.split(',').flat_map(str::split_whitespace) {
            numbers.push(parse_token(token).map_err(|message| (number, message))?);
        }
    }
    Ok(numbers)
}

/// Finds a word such as the second in `0 0,25 0,5`, where spaces separate and commas need not.
fn decimal_comma(line: &str) -> Option<&str> {
    let is_decimal = |word: &&str| {
        word.contains(',') && !word.ends_with(',') && word.replace(',', ".").parse::<f64>().is_ok()
    };
    let mut words = line.split_whitespace();
    words.clone().nth(1).and_then(|_| words.find(is_decimal))
}

fn parse_token(token: &str) -> Result<f64, String> {
    let problem = match token.parse::<f64>() {
        Ok(number) if (number as f32).is_finite() => return Ok(number),
        Ok(_) => "is not a finite number within the range of a 32-bit float",
        Err(_) => "is not a number; write numbers like -1.5e-3, between commas or spaces",
    };
    let shown: String = token.chars().take(SHOWN_CHARACTERS).collect();
    Err(format!("`{}` {problem}", shown.escape_debug()))
}
