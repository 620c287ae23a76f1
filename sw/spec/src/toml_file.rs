//! Checks TOML files that people write, so that each mistake gets its line and its fix.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use crate::kernel::Setting;
use crate::suggest::advice;

/// A mistake in a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct FileError {
    /// Where it is, counting from 1.
    pub line: usize,
    /// What is wrong and how to fix it.
    pub message: String,
}

/// A mistake at a byte of the text.
pub struct Mistake(pub usize, pub String);

/// A table whose keys know where they stand.
pub type Table = BTreeMap<Spanned<String>, Value>;
/// A key of a [`Table`], and its value.
pub type Entry<'a> = (&'a Spanned<String>, &'a Value);

impl Mistake {
    /// Finds its line.
    pub fn located_in(self, text: &str) -> FileError {
        FileError { line: line_at(text, self.0), message: self.1 }
    }
}

/// Reads the text as a `T`, which is a [`Table`] or keeps the positions inside nested ones.
pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, Mistake> {
    toml::from_str(text).map_err(|error| {
        let byte = error.span().map_or(0, |span| span.start);
        let line = text.trim_start_matches('\u{feff}').lines().nth(line_at(text, byte) - 1);
        let code = line.and_then(|line| line.split('#').next()).unwrap_or_default();
        let cause = match (code.chars().find(|c| !c.is_ascii()), error.message().split(',').next())
        {
            (Some(odd), _) => format!("retype `{odd}` (U+{:04X}) in plain ASCII", u32::from(odd)),
            // TOML takes a bare `fft` for a misspelt `false`, and `i32` for a misspelt `inf`.
            (_, Some("invalid boolean" | "invalid float")) => "string values must be quoted".into(),
            _ => error.message().into(),
        };
        Mistake(byte, format!("this is not valid TOML: {cause}"))
    })
}

fn line_at(text: &str, byte: usize) -> usize {
    1 + text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
}

/// A mistake on the line of `key`.
pub fn mistake<T>(key: &Spanned<String>, message: String) -> Result<T, Mistake> {
    Err(Mistake(key.span().start, message))
}

/// Refuses the first key that is not `known`. `misplaced` has the fix for one that belongs elsewhere.
pub fn check_keys(
    table: &Table,
    known: &[&str],
    owner: &str,
    misplaced: impl Fn(&str) -> Option<&'static str>,
) -> Result<(), Mistake> {
    let unknown = table.keys().filter(|key| !known.contains(&key.get_ref().as_str()));
    let Some(key) = unknown.min_by_key(|key| key.span().start) else { return Ok(()) };
    let fix = misplaced(key.get_ref()).map_or_else(|| advice(key.get_ref(), known), Into::into);
    mistake(key, format!("{owner} has no key `{key}`; {fix}"))
}

/// The position of an entry's value among `choices`.
pub fn choose((key, value): Entry, choices: &[Setting]) -> Result<usize, Mistake> {
    let is_given = |choice: &Setting| match *choice {
        Setting::Number(number) => value.as_integer() == Some(number.into()),
        Setting::Name(name) => value.as_str() == Some(name),
    };
    if let Some(position) = choices.iter().position(is_given) {
        return Ok(position);
    }
    let text = value.as_str().unwrap_or_default();
    let fix = match choices.iter().any(|choice| choice.to_string() == text) {
        true => "remove the quotes".to_owned(),
        false => advice(text, choices),
    };
    mistake(key, format!("`{key}` cannot be {value}; {fix}"))
}

/// An entry's value, which must be a whole number in `range`.
pub fn number<N>((key, value): Entry, range: RangeInclusive<N>) -> Result<N, Mistake>
where
    N: TryFrom<i64> + PartialOrd + Display,
{
    match value.as_integer().and_then(|number| N::try_from(number).ok()) {
        Some(number) if range.contains(&number) => Ok(number),
        _ if value.as_str().is_some_and(|text| text.parse::<i64>().is_ok()) => {
            mistake(key, format!("`{key}` cannot be {value}; remove the quotes"))
        }
        _ => {
            let (low, high) = range.into_inner();
            mistake(key, format!("`{key}` cannot be {value}; give a number from {low} to {high}"))
        }
    }
}
