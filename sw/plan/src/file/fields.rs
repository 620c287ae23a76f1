//! Reads a table, so that each mistake names its place and its fix.

use std::ops::RangeInclusive;
use std::slice;

use ferrogate_spec::suggest::advice;
use serde::de::DeserializeOwned;
use toml::Value;

use crate::Error;

/// The most of a wrong value that a message repeats.
const QUOTED: usize = 40;

pub(super) struct Fields<'a> {
    /// What a message calls it.
    pub owner: String,
    table: &'a Value,
}

impl<'a> Fields<'a> {
    pub fn of(owner: String, table: &'a Value) -> Result<Self, Error> {
        match table.is_table() {
            true => Ok(Self { owner, table }),
            false => Err(Error::File(format!("{owner} must be a table, not {}", quote(table)))),
        }
    }

    pub fn mistake(&self, message: &str) -> Error {
        Error::File(format!("{} {message}", self.owner))
    }

    /// Refuses any other key.
    pub fn allow(&self, known: &[&str]) -> Result<(), Error> {
        let mut keys = self.table.as_table().into_iter().flat_map(|table| table.keys());
        keys.find(|key| !known.contains(&key.as_str())).map_or(Ok(()), |key| {
            Err(self.mistake(&format!(
                "has no key `{}`; {}",
                key.escape_debug(),
                advice(key, known)
            )))
        })
    }

    pub fn value(&self, key: &str) -> Option<&'a Value> {
        self.table.get(key)
    }

    /// The items of a list. A single item may stand for a list of one.
    pub fn list(&self, key: &str) -> &'a [Value] {
        match self.value(key) {
            Some(Value::Array(items)) => items,
            value => value.map_or(&[], slice::from_ref),
        }
    }

    /// What `read` makes of the value, if there is one. It should be what is `wanted`.
    pub fn read<T>(
        &self,
        key: &str,
        wanted: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let Some(value) = self.value(key) else { return Ok(None) };
        read(value).map(Some).ok_or_else(|| {
            let is_quoted = value.as_str().is_some_and(|text| text.parse::<f64>().is_ok());
            let fix = if is_quoted { "remove the quotes".into() } else { format!("give {wanted}") };
            self.mistake(&format!("cannot have `{key}` = {}; {fix}", quote(value)))
        })
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str, wanted: &str) -> Result<Option<T>, Error> {
        self.read(key, wanted, |value| value.clone().try_into().ok())
    }

    pub fn flag(&self, key: &str) -> Result<bool, Error> {
        self.get(key, "true or false, without quotes").map(Option::unwrap_or_default)
    }

    pub fn time(&self, key: &str) -> Result<Option<f64>, Error> {
        self.get(key, "a number of microseconds")
    }

    /// A whole number, which may be written as `3.0` or `1e6`.
    pub fn count(&self, key: &str, range: RangeInclusive<usize>) -> Result<Option<usize>, Error> {
        let wanted = format!("a whole number from {} to {}", range.start(), range.end());
        self.read(key, &wanted, |value| {
            let number: f64 = value.clone().try_into().ok()?;
            Some(number as usize).filter(|&whole| whole as f64 == number && range.contains(&whole))
        })
    }

    pub fn names(&self, key: &str) -> Result<Option<Vec<String>>, Error> {
        let names =
            |_: &Value| self.list(key).iter().map(|name| name.as_str().map(String::from)).collect();
        self.read(key, "a name in quotes, or a list of them", names)
    }

    /// One of `choices`, by its name.
    pub fn choice<T: Copy>(
        &self,
        key: &str,
        choices: &[T],
        name: fn(T) -> &'static str,
    ) -> Result<Option<T>, Error> {
        let Some(value) = self.value(key) else { return Ok(None) };
        let given = value.as_str().unwrap_or_default();
        let chosen = choices.iter().copied().find(|&choice| name(choice) == given);
        chosen.map(Some).ok_or_else(|| {
            let advice = advice(given, choices.iter().copied().map(name));
            self.mistake(&format!("cannot have `{key}` = {}; {advice}", quote(value)))
        })
    }

    /// What `get` finds under a key that must be there.
    pub fn need<T>(
        &self,
        key: &str,
        get: impl FnOnce(&str) -> Result<Option<T>, Error>,
    ) -> Result<T, Error> {
        get(key)?.ok_or_else(|| self.mistake(&format!("needs a key `{key}`")))
    }
}

pub(super) fn quote(value: &Value) -> String {
    let text = value.to_string().replace(char::is_control, " ");
    let cut = if text.chars().count() > QUOTED { "…" } else { "" };
    text.chars().take(QUOTED).collect::<String>() + cut
}
