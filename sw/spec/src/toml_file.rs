//! Reads the TOML and JSON that people write through serde, so that each mistake gets its line, its
//! key and its fix.
//!
//! A type says what it can about a file. What only the program knows is checked afterwards, and
//! reported at a [`Place`] in the same words.
//!
//! ```
//! use ferrogate_spec::toml_file::{List, Place, Within};
//!
//! #[derive(Debug, serde::Deserialize)]
//! #[serde(deny_unknown_fields)]
//! struct Order {
//!     colour: String,
//!     sizes: List<Within<1, 9>>,
//! }
//!
//! let refusal = Place::toml("an order", "color = 'red'").read::<Order>().unwrap_err();
//! assert!(refusal.to_string().starts_with("line 1: an order has no key `color`; did you mean"));
//!
//! let file = Place::toml("an order", "sizes = 3\ncolour = 'teal'");
//! let order: Order = file.read()?;
//! let refusal = file.at("colour").choose(&order.colour, &["red"], |it| it).unwrap_err();
//! assert_eq!(refusal.to_string(), "line 2: `colour` cannot be \"teal\"; the choices are red");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::fmt::{self, Display};
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_path_to_error::{Path, Segment};
use toml::de::{DeTable, DeValue};
use toml::{Spanned, Value};

use crate::suggest::advice;

/// The most of a wrong value that a message repeats.
const SHOWN_CHARACTERS: usize = 40;

/// A mistake in a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}{message}")]
pub struct FileError {
    /// As in `line 3: `. JSON that has been read no longer has lines, and gives its keys.
    place: String,
    /// What is wrong and how to fix it.
    pub message: String,
}

impl FileError {
    fn on_line(line: usize, message: String) -> Self {
        Self { place: format!("line {line}: "), message }
    }
}

/// The fix for a key that belongs elsewhere in its file, if it does.
pub type Misplaced<'a> = &'a dyn Fn(&str) -> Option<&'static str>;

/// A file, or a value in it.
#[derive(Clone)]
pub struct Place<'a> {
    kind: &'a str,
    text: &'a str,
    is_json: bool,
    misplaced: Misplaced<'a>,
    /// The keys and list positions that lead here.
    steps: Vec<String>,
}

impl<'a> Place<'a> {
    /// The top of a TOML file, which messages call `kind`, as in "a design file".
    pub fn toml(kind: &'a str, text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        Self { kind, text, is_json: false, misplaced: &|_| None, steps: Vec::new() }
    }

    /// The top of a JSON file.
    pub fn json(kind: &'a str, text: &'a str) -> Self {
        Self { is_json: true, ..Self::toml(kind, text) }
    }

    /// Has `misplaced` advise on unknown keys, ahead of the nearest spelling.
    pub fn with_misplaced(self, misplaced: Misplaced<'a>) -> Self {
        Self { misplaced, ..self }
    }

    /// The value under a key, or at a position of a list.
    pub fn at(&self, step: impl ToString) -> Self {
        let mut inner = self.clone();
        inner.steps.push(step.to_string());
        inner
    }

    /// Reads the whole file.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        if self.is_json { self.read_json() } else { self.read_toml() }
    }

    /// Reads the `value` that stands here, which an earlier [`read`](Self::read) left untyped.
    pub fn decode<T: DeserializeOwned>(&self, value: Value) -> Result<T, FileError> {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let place = self.along(error.path());
            place.error(place.reword(error.inner().message()))
        })
    }

    /// A mistake here.
    pub fn error(&self, message: impl Into<String>) -> FileError {
        let message = message.into();
        match (self.is_json, self.steps.is_empty()) {
            (false, _) => FileError::on_line(self.line_at(self.offset()), message),
            (true, false) => {
                FileError { place: format!("in `{}`: ", self.steps.join(".")), message }
            }
            (true, true) => FileError { place: String::new(), message },
        }
    }

    /// Refuses the value here, as in "`lanes` cannot be 3; `fix`".
    pub fn refuse(&self, fix: impl Display) -> FileError {
        self.error(format!("{} cannot be {}; {fix}", self.name(), self.shown()))
    }

    /// Refuses the first of this table's `keys` that is not `known`. Messages call the table `owner`.
    pub fn allow_only<'k>(
        &self,
        owner: &str,
        keys: impl IntoIterator<Item = &'k String>,
        known: &[&str],
    ) -> Result<(), FileError> {
        match keys.into_iter().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self.at(key).error(self.no_such_key(owner, key, known))),
            None => Ok(()),
        }
    }

    /// The one of `choices` whose `name` is `given`, which is the value here.
    pub fn choose<T: Copy>(
        &self,
        given: &str,
        choices: &[T],
        name: impl Fn(T) -> &'static str,
    ) -> Result<T, FileError> {
        let chosen = choices.iter().copied().find(|&choice| name(choice) == given);
        chosen.ok_or_else(|| self.refuse(advice(given, choices.iter().copied().map(name))))
    }

    fn read_toml<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        let line =
            |error: &toml::de::Error| self.line_at(error.span().map_or(0, |span| span.start));
        let source = toml::Deserializer::parse(self.text).map_err(|error| {
            let cause = self.syntax_error(line(&error), error.message());
            FileError::on_line(line(&error), format!("this is not valid TOML: {cause}"))
        })?;
        serde_path_to_error::deserialize(source).map_err(|error| {
            let message = self.along(error.path()).reword(error.inner().message());
            FileError::on_line(line(error.inner()), message)
        })
    }

    fn read_json<T: DeserializeOwned>(&self) -> Result<T, FileError> {
        let cause = |error: &serde_json::Error| {
            let position = format!(" at line {} column {}", error.line(), error.column());
            error.to_string().replace(&position, "")
        };
        serde_json::from_str::<de::IgnoredAny>(self.text).map_err(|error| {
            FileError::on_line(error.line(), format!("this is not valid JSON: {}", cause(&error)))
        })?;
        let source = &mut serde_json::Deserializer::from_str(self.text);
        serde_path_to_error::deserialize(source).map_err(|error| {
            let message = self.along(error.path()).reword(&cause(error.inner()));
            FileError::on_line(error.inner().line(), message)
        })
    }

    fn syntax_error(&self, line: usize, message: &str) -> String {
        let code = self.text.lines().nth(line - 1).and_then(|line| line.split('#').next());
        let odd = code.and_then(|code| code.chars().find(|c| !c.is_ascii()));
        match (odd, message.split(',').next()) {
            (Some(odd), _) => format!("retype `{odd}` (U+{:04X}) in plain ASCII", u32::from(odd)),
            // TOML takes a bare `fft` for a misspelt `false`, and `i32` for a misspelt `inf`.
            (_, Some("invalid boolean" | "invalid float")) => "string values must be quoted".into(),
            _ => message.into(),
        }
    }

    /// Turns what serde says of this place, in Rust's terms, into the file's terms and a fix.
    fn reword(&self, message: &str) -> String {
        let (name, value) = (self.name(), self.shown());
        let (found, expected) = message.rsplit_once(", expected ").unwrap_or((message, ""));
        let choices: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
        let quoted = |start| found.strip_prefix(start).map(|rest| rest.trim_matches([' ', '`']));
        if let Some(key) = quoted("unknown field") {
            let steps = self.steps[..self.steps.len().saturating_sub(1)].to_vec();
            return self.no_such_key(&Self { steps, ..self.clone() }.name(), key, &choices);
        }
        if let Some(key) = quoted("missing field") {
            return format!("{name} needs a key `{key}`");
        }
        if let Some(key) = quoted("duplicate field") {
            return format!("{name} has the key `{key}` twice; remove one");
        }
        let (key, is_text) = (name.trim_matches('`'), value.starts_with('"'));
        let fix = match (quoted("unknown variant"), expected) {
            (Some(given), _) => advice(given, choices),
            (_, "") => message.to_owned(),
            (_, "a sequence") if found.ends_with("map") && !self.is_json => {
                return format!("{name} must be a list of tables; start each with `[[{key}]]`");
            }
            (_, "a sequence") => return format!("{name} must be a list, such as [{value}]"),
            (_, "a map" | "a table") => {
                return format!("{name} must be a table of keys, not {value}");
            }
            _ if is_text && value.trim_matches('"').parse::<f64>().is_ok() => {
                "remove the quotes".into()
            }
            (_, "a string") => "give a name in quotes".into(),
            (_, "a boolean") => "give true or false, without quotes".into(),
            (_, "f32" | "f64") => "give a number".into(),
            (_, "u8" | "u16" | "u32" | "u64" | "usize") => {
                "give a number from 0, with no fraction".into()
            }
            _ => format!("give {expected}"),
        };
        self.refuse(fix).message
    }

    fn no_such_key(&self, owner: &str, key: &str, known: &[&str]) -> String {
        let fix = (self.misplaced)(key).map_or_else(|| advice(key, known), Into::into);
        format!("{owner} has no key `{}`; {fix}", key.escape_debug())
    }

    fn along(&self, path: &Path) -> Self {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            named => named.to_string(),
        };
        path.iter().fold(self.clone(), |place, segment| place.at(step(segment)))
    }

    /// The nearest key in backticks, or at the top the kind of file.
    pub fn name(&self) -> String {
        let key = self.steps.iter().rfind(|step| step.parse::<usize>().is_err());
        key.map_or(self.kind.into(), |key| format!("`{}`", key.escape_debug()))
    }

    fn shown(&self) -> String {
        let value = match self.is_json {
            true => serde_json::from_str(self.text).ok().map(|top: serde_json::Value| {
                self.follow(&top, |at, key| at.get(key), |at, index| at.get(index)).to_string()
            }),
            false => toml::from_str(self.text).ok().map(|top: Value| {
                self.follow(&top, |at, key| at.get(key), |at, index| at.get(index)).to_string()
            }),
        };
        let text = value.unwrap_or("this".into()).replace(char::is_control, " ");
        let cut = if text.chars().count() > SHOWN_CHARACTERS { "…" } else { "" };
        text.chars().take(SHOWN_CHARACTERS).collect::<String>() + cut
    }

    /// How many bytes of a TOML file come before it.
    pub fn offset(&self) -> usize {
        let top = DeTable::parse(self.text).map_or(DeTable::new(), Spanned::into_inner);
        let top = Spanned::new(0..0, DeValue::Table(top));
        let value = self.follow(&top, |at, key| at.get_ref().get(key), |at, i| at.get_ref().get(i));
        value.span().start
    }

    /// Passes over a step that the file does not have, such as into a [`List`] that is a lone value.
    fn follow<'v, V>(
        &self,
        top: &'v V,
        by_key: impl Fn(&'v V, &str) -> Option<&'v V>,
        by_index: impl Fn(&'v V, usize) -> Option<&'v V>,
    ) -> &'v V {
        self.steps.iter().fold(top, |at, step| {
            by_key(at, step).or_else(|| by_index(at, step.parse().ok()?)).unwrap_or(at)
        })
    }

    fn line_at(&self, byte: usize) -> usize {
        1 + self.text.bytes().take(byte).filter(|&byte| byte == b'\n').count()
    }
}

/// A whole number from `LEAST` to `MOST`, which may be written as `3.0` or `1e6`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Within<const LEAST: usize, const MOST: usize>(pub usize);

impl<'de, const LEAST: usize, const MOST: usize> Deserialize<'de> for Within<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let is_allowed = |it: &f64| it.fract() == 0.0 && (LEAST as f64..=MOST as f64).contains(it);
        let number = serde_json::Value::deserialize(source)?.as_f64().filter(is_allowed);
        number.map(|number| Self(number as usize)).ok_or_else(|| {
            let expected = format!("a number from {LEAST} to {MOST}");
            de::Error::invalid_value(de::Unexpected::Other("value"), &expected.as_str())
        })
    }
}

/// A list, for which a lone value may stand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(ListVisitor(PhantomData)).map(Self)
    }
}

struct ListVisitor<T>(PhantomData<T>);

macro_rules! lone_values {
    ($($visit:ident: $Value:ty),+) => {$(
        fn $visit<E: de::Error>(self, value: $Value) -> Result<Vec<T>, E> {
            T::deserialize(value.into_deserializer()).map(|lone| vec![lone])
        }
    )+};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value, or a list of them")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Vec<T>, A::Error> {
        T::deserialize(MapAccessDeserializer::new(table)).map(|lone| vec![lone])
    }

    lone_values!(visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);
}
