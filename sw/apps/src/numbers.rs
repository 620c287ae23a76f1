//! Text files of decimal numbers.
//!
//! Commas and white space both separate numbers; so do a spreadsheet's semicolons. A mistake that
//! would shift or change the numbers is an error, never a guess.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::{InputError, MAX_FILE_MIB};

/// The most numbers in a file.
pub const MAX_NUMBERS: usize = 1 << 25;

/// The most of a bad token that a message shows.
const SHOWN_CHARACTERS: usize = 40;
const MISSING_VALUE: &str = "a value is missing; write 0 in its place";

/// A line's number, and what is wrong with the line.
type Mistake = (usize, String);

/// The numbers of a file.
#[derive(Debug)]
pub struct Table {
    /// Where they came from.
    pub path: PathBuf,
    /// At least one, each within the range of an `f32`.
    pub numbers: Vec<f64>,
    rows: Vec<Row>,
}

/// A line that holds numbers.
#[derive(Debug)]
struct Row {
    line: usize,
    numbers: usize,
    /// How many cells its commas make, and which of those are filled.
    cells: usize,
    filled: Range<usize>,
}

impl Table {
    /// Reads UTF-8 text.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let text = ferrogate_files::read_text(path, MAX_FILE_MIB)?;
        let mut table = Self { path: path.to_owned(), numbers: Vec::new(), rows: Vec::new() };
        table.parse(&text).map_err(|mistake| table.malformed(mistake))?;
        Ok(table)
    }

    /// Its rows and columns, as a matrix with a row on each line.
    pub fn shape(&self) -> Result<(usize, usize), InputError> {
        let Row { line: first, numbers: columns, .. } = self.rows[0];
        match self.rows.iter().find(|row| row.numbers != columns) {
            None => Ok((self.rows.len(), columns)),
            Some(Row { line, numbers, .. }) => {
                let fix = "put one whole row of the matrix on each line";
                let message = format!("{numbers} numbers, but line {first} has {columns}; {fix}");
                Err(self.malformed((*line, message)))
            }
        }
    }

    /// Its numbers, each of which must be an `i32`.
    pub fn integers(&self) -> Result<Vec<i32>, InputError> {
        let lines = self.rows.iter().flat_map(|row| std::iter::repeat_n(row.line, row.numbers));
        let integer = |(&number, line): (&f64, usize)| {
            Some(number as i32).filter(|&integer| f64::from(integer) == number).ok_or_else(|| {
                let fix = format!("write whole numbers from {} to {}", i32::MIN, i32::MAX);
                self.malformed((line, format!("{number} is not an int32; {fix}")))
            })
        };
        self.numbers.iter().zip(lines).map(integer).collect()
    }

    /// A column at either edge that all of several rows leave empty, counting from 1.
    pub(crate) fn empty_column(&self) -> Option<usize> {
        let [Row { cells, .. }, _, ..] = self.rows[..] else { return None };
        let is_empty = |column: &usize| {
            self.rows.iter().all(|row| row.cells == cells && !row.filled.contains(&(column - 1)))
        };
        [1, cells].into_iter().find(is_empty)
    }

    fn malformed(&self, (line, message): Mistake) -> InputError {
        InputError::Malformed { path: self.path.clone(), line, message }
    }

    fn parse(&mut self, text: &str) -> Result<(), Mistake> {
        let lines = text.lines().flat_map(|line| line.split('\r'));
        // Such lines are the headers that NumPy and Octave write.
        let lines = (1..).zip(lines).filter(|(_, line)| !line.starts_with("# "));
        let holds = |symbol| lines.clone().any(|(_, line)| line.contains(symbol));
        let (separator, has_points) = (if holds(';') { ';' } else { ',' }, holds('.'));
        for (line, text) in lines {
            if !has_points && let Some(word) = decimal_comma(text) {
                let fix = "write decimals with a point, or put a space after each separating comma";
                return Err((line, format!("`{}` could be one number or two; {fix}", shown(word))));
            }
            self.parse_row(line, text.split(separator)).map_err(|message| (line, message))?;
        }
        if self.rows.is_empty() {
            return Err((1, "the file holds no numbers".to_owned()));
        }
        self.short_row().map_or(Ok(()), |row| Err((row.line, MISSING_VALUE.to_owned())))
    }

    fn parse_row<'a>(
        &mut self,
        line: usize,
        cells: impl Iterator<Item = &'a str>,
    ) -> Result<(), String> {
        let mut row = Row { line, numbers: 0, cells: 0, filled: 0..0 };
        for (column, cell) in cells.enumerate() {
            row.cells += 1;
            for token in cell.split_whitespace() {
                if row.numbers == 0 {
                    row.filled.start = column;
                } else if column > row.filled.end {
                    return Err(MISSING_VALUE.to_owned());
                }
                if self.numbers.len() == MAX_NUMBERS {
                    return Err(format!("a file holds at most {MAX_NUMBERS} numbers; split it"));
                }
                self.numbers.push(parse_token(token)?);
                row.numbers += 1;
                row.filled.end = column + 1;
            }
        }
        self.rows.extend(Some(row).filter(|row| row.numbers > 0));
        Ok(())
    }

    /// Finds a row whose empty first or last cells would shift later numbers. Cells that only pad a
    /// table or follow a line's last comma do not: no row as long fills them, or they end the file.
    fn short_row(&self) -> Option<&Row> {
        let mut spans = HashMap::new();
        for Row { cells, filled, .. } in &self.rows {
            let span = spans.entry(cells).or_insert(filled.clone());
            *span = span.start.min(filled.start)..span.end.max(filled.end);
        }
        let last_line = self.rows.last()?.line;
        self.rows.iter().find(|Row { line, cells, filled, .. }| {
            filled.start > spans[cells].start
                || (filled.end < spans[cells].end && *line != last_line)
        })
    }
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
    Err(format!("`{}` {problem}", shown(token)))
}

fn shown(token: &str) -> String {
    token.chars().take(SHOWN_CHARACTERS).collect::<String>().escape_debug().to_string()
}

/// Writes `columns` numbers to a line, each followed by `separator`, as CEDR does.
pub(crate) fn write_rows(
    file: &mut dyn Write,
    numbers: impl Iterator<Item = impl Display>,
    columns: usize,
    separator: &str,
) -> io::Result<()> {
    (1..).zip(numbers).try_for_each(|(count, number)| {
        write!(file, "{number}{separator}{}", if count % columns == 0 { "\n" } else { "" })
    })
}

/// Shows a number as C's `%f` does, several times faster than `{:.6}`.
pub(crate) struct SixDecimals(pub f32);

impl Display for SixDecimals {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // The product is exact, so it rounds only once.
        let millionths = (f64::from(self.0.abs()) * 1e6).round_ties_even();
        if millionths < u64::MAX as f64 {
            let sign = if self.0.is_sign_negative() { "-" } else { "" };
            let millionths = millionths as u64;
            write!(formatter, "{sign}{}.{:06}", millionths / 1_000_000, millionths % 1_000_000)
        } else {
            write!(formatter, "{:.6}", self.0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_decimals_are_those_of_the_standard_library() {
        let floats = (0..u32::MAX).step_by(65_537).map(f32::from_bits);
        for number in floats.chain([-0.0, 1.0 / 128.0, 3.0 / 128.0, 0.999_999_6]) {
            assert_eq!(SixDecimals(number).to_string(), format!("{number:.6}"));
        }
    }
}
