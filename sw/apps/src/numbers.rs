//! Text files of decimal numbers.
//!
//! Commas and white space both separate numbers; so do a spreadsheet's semicolons. A mistake that
//! would shift or change the numbers is an error, never a guess.

use std::collections::HashSet;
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
    let separator = if text.contains(';') { ';' } else { ',' };
    let lines = (1..).zip(text.split(['\n', '\r']));
    if !text.contains('.')
        && let Some((number, word)) =
            lines.clone().find_map(|(number, line)| Some((number, decimal_comma(line)?)))
    {
        let fix = "write decimals with a point, or put a space after each separating comma";
        return Err((number, format!("`{word}` could be one number or two; {fix}")));
    }

    let cells = |line| str::split(line, separator).map(str::trim);
    let rows: Vec<Row> = lines
        .map(|(line, text)| Row { line, cells: cells(text).collect() })
        .filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
        .collect();
    if rows.is_empty() {
        return Err((1, "the file holds no numbers".to_owned()));
    }
    let mut numbers = Vec::new();
    for Row { line, cells } in &rows {
        for token in cells.iter().flat_map(|cell| cell.split_whitespace()) {
            numbers.push(parse_token(token).map_err(|message| (*line, message))?);
        }
    }
    match missing_value(&rows) {
        Some(line) => Err((line, "a value is missing; write 0 in its place".to_owned())),
        None => Ok(numbers),
    }
}

/// A line that is not blank, split at its commas.
struct Row<'a> {
    line: usize,
    cells: Vec<&'a str>,
}

/// Finds the line of an empty cell that would shift later numbers. Cells that only pad a table or
/// follow a line's last comma do not: no row as long fills them, or they end the file.
fn missing_value(rows: &[Row]) -> Option<usize> {
    fn columns<'a>(row: &'a Row) -> impl Iterator<Item = usize> + 'a {
        (0..row.cells.len()).filter(|&column| !row.cells[column].is_empty())
    }
    let filled: HashSet<_> =
        rows.iter().flat_map(|row| columns(row).map(|column| (row.cells.len(), column))).collect();
    let has_gap = |(position, row): &(usize, &Row)| {
        let span = columns(row).next().unwrap_or(0)..columns(row).last().unwrap_or(0);
        let end = if position + 1 == rows.len() { span.end } else { row.cells.len() };
        (0..end).any(|column| {
            let is_expected = span.contains(&column) || filled.contains(&(row.cells.len(), column));
            is_expected && row.cells[column].is_empty()
        })
    };
    rows.iter().enumerate().find(has_gap).map(|(_, row)| row.line)
}

/// Finds a number that seems to have a decimal comma: one of several, as in `0,25 0,5`, or one whose
/// second part starts as no integer does, as in `0,05`.
fn decimal_comma(line: &str) -> Option<&str> {
    let has_company = line.split_whitespace().nth(1).is_some();
    line.split_whitespace().find(|word| {
        let fraction = word.split_once(',').map_or("", |(_, fraction)| fraction).as_bytes();
        let reads_as_one = !fraction.is_empty() && word.replace(',', ".").parse::<f64>().is_ok();
        reads_as_one && (has_company || matches!(fraction, [b'0', b'0'..=b'9', ..]))
    })
}

fn parse_token(token: &str) -> Result<f64, String> {
    let unquoted = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let problem = match unquoted.unwrap_or(token).parse::<f64>() {
        Ok(number) if (number as f32).is_finite() => return Ok(number),
        Ok(_) => "is not a finite number within the range of a 32-bit float",
        Err(_) => "is not a number; write numbers like -1.5e-3, between commas or spaces",
    };
    let shown: String = token.chars().take(SHOWN_CHARACTERS).collect();
    Err(format!("`{}` {problem}", shown.escape_debug()))
}
