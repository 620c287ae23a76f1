//! A table of a graph file, whose keys depend on the kernel that it names.

use ferrogate_spec::suggest::nearest;
use ferrogate_spec::toml_file::{FileError, Place};
use serde::de::DeserializeOwned;
use toml::{Table, Value};

/// The keys of a table that have yet to be read.
pub struct Keys<'a> {
    /// Where the table stands, for messages.
    pub place: Place<'a>,
    owner: String,
    table: Table,
    known: Vec<&'static str>,
}

impl<'a> Keys<'a> {
    /// Those of `value`, which must be a table. Messages call it `owner`.
    pub fn of(owner: String, place: Place<'a>, value: Value) -> Result<Self, FileError> {
        Ok(Self { table: place.decode(value)?, place, owner, known: Vec::new() })
    }

    /// Reads the value of `key`, if there is one.
    pub fn get<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, FileError> {
        self.known.push(key);
        self.table.remove(key).map(|value| self.place.at(key).decode(value)).transpose()
    }

    /// Reads the value of a key that must be there.
    pub fn need<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<T, FileError> {
        self.get(key)?.ok_or_else(|| self.error(&format!("needs a key `{key}`")))
    }

    /// The one of `keys` that it has. If it has none, one may be misspelt.
    pub fn one_of(&self, keys: &[&'static str]) -> Result<&'static str, FileError> {
        match Vec::from_iter(keys.iter().filter(|key| self.table.contains_key(**key)))[..] {
            [only] => Ok(only),
            [one, other, ..] => {
                Err(self.error(&format!("has both `{one}` and `{other}`; keep one")))
            }
            [] => {
                let slips = self.table.keys().filter(|key| nearest(key, keys).is_some());
                self.place.allow_only(&self.owner, slips, keys)?;
                Err(self.error(&format!("needs one of the keys {}", keys.join(", "))))
            }
        }
    }

    /// Refuses any key that nobody has asked for.
    pub fn finish(&self) -> Result<(), FileError> {
        self.place.allow_only(&self.owner, self.table.keys(), &self.known)
    }

    fn error(&self, message: &str) -> FileError {
        self.place.error(format!("{} {message}", self.owner))
    }
}
