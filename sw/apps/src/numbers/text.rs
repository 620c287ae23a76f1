//! Tables of numbers as text.
//!
//! A line is split into cells by the file's one separator, and a cell into numbers by white space.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use num_complex::Complex64;

use super::{MAX_NUMBERS, OUT_OF_RANGE, Table};
use crate::InputError;

/// The first of these that a file holds is its separator.
const SEPARATORS: [char; 3] = [';', ',', '\t'];
/// What tools write in place of a number, in lower case. None is a column's name.
const NOT_NAMES: [&str; 8] = ["na", "n/a", "nan", "null", "none", "inf", "true", "false"];
/// The most of a bad token that a message shows.
const SHOWN_CHARACTERS: usize = 40;
const MISSING_VALUE: &str = "a value is missing; write 0 in its place";

/// A line that holds numbers.
#[derive(Debug)]
pub(super) struct Row {
    pub line: usize,
    pub numbers: usize,
    /// How many cells its separators make, and which of those are filled.
    pub cells: usize,
    pub filled: Range<usize>,
}

impl Table {
    pub(super) fn read_text(&mut self, text: &str) -> Result<(), InputError> {
        let lines = text.lines().flat_map(|line| line.split('\r')).map(without_comment);
        let is_blank = |line: &str| line.chars().all(|c| c.is_whitespace() || ";,".contains(c));
        let mut lines = (1..).zip(lines).filter(|(_, line)| !is_blank(line)).peekable();
        let declared = lines.peek().and_then(|(_, line)| declared_separator(line));
        let mut header = "";
        while let Some((_, line)) = lines.next_if(|(_, line)| is_text(line)) {
            header = line;
        }

        let holds = |symbol| lines.clone().any(|(_, line)| line.contains(symbol));
        let separator = declared.or(SEPARATORS.into_iter().find(|&it| holds(it))).unwrap_or(',');
        let has_points = holds('.');
        self.is_complex = holds('i') || holds('j');
        let is_fraction = |cell: &str| cell.contains(',') && !is_in_thousands(cell);
        let has_decimal_commas = separator == ';'
            && !has_points
            && lines.clone().any(|(_, line)| line.split(';').any(is_fraction));

        // Only an index, with no name of its own, tells pandas' numbered columns from data.
        let second = lines.clone().nth(1).map_or("", |(_, line)| line);
        let is_numbered =
            |line| cells(line, separator).skip(1).zip(0..).all(|(it, n)| it.parse() == Ok(n));
        if let Some((_, line)) =
            lines.next_if(|&(_, it)| has_index(it, second, separator) && is_numbered(it))
        {
            header = line;
        }
        let first = lines.peek().map_or("", |(_, line)| line);
        let skipped = usize::from(has_index(header, first, separator));
        let names = header.split(if header.contains(separator) { separator } else { ' ' });
        self.names = names.map(unquoted).filter(|name| !name.is_empty()).map(Into::into).collect();

        for (line, text) in lines {
            let text =
                if has_decimal_commas { text.replace(',', ".").into() } else { Cow::from(text) };
            if let Some(word) = ambiguous_comma(&text).filter(|_| !has_points) {
                let fix = "write decimals with a point, or put a space after each separating comma";
                let message = format!("`{}` could be one number or two; {fix}", shown(word));
                return Err(self.malformed(line, message));
            }
            // MATLAB shows a complex number with spaces.
            let text = if self.is_complex {
                text.replace(" + ", "+").replace(" - ", "-").into()
            } else {
                text
            };
            self.read_row(line, text.split(separator).skip(skipped))
                .map_err(|message| self.malformed(line, message))?;
        }
        let first = self.rows.first().ok_or_else(|| self.malformed(1, "the file holds no numbers"));
        self.width = first?.numbers;
        self.short_row().map_or(Ok(()), |row| Err(self.malformed(row.line, MISSING_VALUE)))
    }

    fn read_row<'a>(
        &mut self,
        line: usize,
        cells: impl Iterator<Item = &'a str>,
    ) -> Result<(), String> {
        let (start, mut row) =
            (self.numbers.len(), Row { line, numbers: 0, cells: 0, filled: 0..0 });
        for (column, cell) in cells.enumerate() {
            row.cells += 1;
            for token in cell.split_whitespace() {
                if self.numbers.len() == start {
                    row.filled.start = column;
                } else if column > row.filled.end {
                    return Err(MISSING_VALUE.to_owned());
                }
                if self.numbers.len() >= MAX_NUMBERS {
                    return Err(format!("a file holds at most {MAX_NUMBERS} numbers; split it"));
                }
                let Complex64 { re, im } = number(token)?;
                self.numbers.push(re);
                self.numbers.extend(self.is_complex.then_some(im));
                row.filled.end = column + 1;
            }
        }
        row.numbers = self.numbers.len() - start;
        if row.numbers == 0 {
            return Err(MISSING_VALUE.to_owned());
        }
        self.rows.push(row);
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

/// A comment starts with a word that starts with `#` or `%`, unless that is a spreadsheet's error.
fn without_comment(line: &str) -> &str {
    let is_error = |rest: &str| {
        let word = rest.split([' ', '\t', ',', ';']).next().unwrap_or_default();
        word == "#NV" || (word.contains(['!', '?', '/']) && word == word.to_uppercase())
    };
    let starts =
        |&at: &usize| (at == 0 || line[..at].ends_with([' ', '\t'])) && !is_error(&line[at..]);
    &line[..line.match_indices(['#', '%']).map(|(at, _)| at).find(starts).unwrap_or(line.len())]
}

/// Reads Excel's first line, as in `sep=;`.
fn declared_separator(line: &str) -> Option<char> {
    line.trim_start_matches('"').strip_prefix("sep=")?.chars().next()
}

/// Whether a line is a title or a header: each of its cells starts with a word.
fn is_text(line: &str) -> bool {
    let is_word = |word: &str| {
        let word = word.trim_start_matches(['"', '\'', '(', '[']).trim_end_matches('"');
        word.starts_with(char::is_alphabetic) && !NOT_NAMES.contains(&&*word.to_lowercase())
    };
    // With only spaces between them, a word and then numbers are a row of data that starts wrongly.
    let rest: Vec<_> = line.split_whitespace().skip(1).collect();
    let is_row =
        !line.contains(SEPARATORS) && !rest.is_empty() && rest.iter().all(|it| number(it).is_ok());
    !is_row && line.split(SEPARATORS).map(unquoted).all(|cell| cell.is_empty() || is_word(cell))
}

/// Whether the first column is the index that pandas and R write: it alone has no name in the
/// `header`, and it starts counting in the `first` row.
fn has_index(header: &str, first: &str, separator: char) -> bool {
    let names: Vec<_> = cells(header, separator).collect();
    matches!(names[..], ["" | "Unnamed: 0", _, ..])
        && !names[1..].contains(&"")
        && matches!(cells(first, separator).next(), Some("0" | "1"))
}

fn cells(line: &str, separator: char) -> impl Iterator<Item = &str> {
    line.split(separator).map(unquoted)
}

fn unquoted(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

/// Whether its commas could all set thousands apart, as in `12,500`.
fn is_in_thousands(cell: &str) -> bool {
    let mut groups = unquoted(cell).trim_start_matches('-').split(',');
    groups.next().is_some_and(|first| first.len() <= 3 && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3)
}

/// Finds a number that seems to have a decimal comma: one of several, as in `0,25 0,5`, or one whose
/// second part starts as no integer does, as in `0,05`.
fn ambiguous_comma(line: &str) -> Option<&str> {
    let has_company = line.split_whitespace().nth(1).is_some();
    line.split_whitespace().find(|word| {
        let fraction = word.split_once(',').map_or("", |(_, fraction)| fraction).as_bytes();
        let reads_as_one = !fraction.is_empty() && word.replace(',', ".").parse::<f64>().is_ok();
        reads_as_one && (has_company || matches!(fraction, [b'0', b'0'..=b'9', ..]))
    })
}

/// Reads `-1.5e-3`, Fortran's `1.5D-03`, MATLAB's `1+2i` or NumPy's `(1+2j)`.
fn number(token: &str) -> Result<Complex64, String> {
    let bare = unquoted(token);
    let parsed = bare.parse::<f64>().ok().map(Complex64::from).or_else(|| {
        let inner = bare.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let is_complex =
            |text: &&str| text.ends_with(['i', 'j']) && text.contains(|c: char| c.is_ascii_digit());
        let text = inner.filter(is_complex).unwrap_or(bare);
        let plain = text.replace(['D', 'd'], "e").replace('−', "-");
        if is_complex(&text) {
            plain.parse().ok()
        } else {
            plain.parse::<f64>().ok().map(Into::into)
        }
    });
    let problem = match parsed {
        Some(z) if (z.re as f32).is_finite() && (z.im as f32).is_finite() => return Ok(z),
        Some(_) => OUT_OF_RANGE,
        None if token.contains(',') || token.matches('"').count() == 1 => {
            "is not a number: a comma in it could mark decimals or thousands; write decimals with a \
             point, and nothing between thousands"
        }
        None if token.contains(['(', ')', '[', ']']) => {
            "is not a number: it is in brackets; remove them, or write a complex number like 1+2j"
        }
        None if bare.starts_with('#') || NOT_NAMES.contains(&&*bare.to_lowercase()) => {
            "is not a number: it stands for a missing or failed value; write one in its place"
        }
        None if bare.starts_with(char::is_alphabetic) => {
            "is not a number: words may only stand above the numbers, on lines of their own; remove \
             it, or start a comment with #"
        }
        None if !token.is_ascii() => "is not a number; retype it in plain ASCII",
        None => "is not a number; write numbers like -1.5e-3 or 1+2j, between commas or spaces",
    };
    Err(format!("`{}` {problem}", shown(token)))
}

fn shown(token: &str) -> String {
    token.chars().take(SHOWN_CHARACTERS).collect::<String>().escape_debug().to_string()
}
