//! Finds and reads a user's files.

use std::path::{Path, PathBuf};

use ferrogate_files::ReadError;
use ferrogate_runtime::Complex32;

use crate::numbers::Table;

/// The largest input file, in MiB.
pub const MAX_FILE_MIB: u64 = 128;

/// An input that cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// It cannot be read.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// It is not what the application takes.
    #[error("{} {message}", .path.display())]
    Unsuitable {
        /// The file or folder.
        path: PathBuf,
        /// The rest of a sentence about it: what is wrong and how to fix it.
        message: String,
    },
    /// One of its lines is wrong.
    #[error("{}, line {line}: {message}", .path.display())]
    Malformed {
        /// The file.
        path: PathBuf,
        /// The line, counting from 1.
        line: usize,
        /// What is wrong and how to fix it.
        message: String,
    },
    /// An option's value is wrong.
    #[error("--{name}: {message}")]
    Option {
        /// The option.
        name: &'static str,
        /// What is wrong and how to fix it.
        message: String,
    },
}

impl InputError {
    pub(crate) fn unsuitable(path: &Path, message: impl Into<String>) -> Self {
        Self::Unsuitable { path: path.to_owned(), message: message.into() }
    }
}

/// An option `--NAME VALUE` of one application.
#[derive(Clone, Copy, Debug)]
pub struct AppOption {
    /// Its name, without the dashes.
    pub name: &'static str,
    /// What its value may be.
    pub help: &'static str,
}

/// All that a user gave to one application.
pub struct Given<'a> {
    /// Files and folders.
    pub paths: &'a [PathBuf],
    /// The name and value of each option.
    pub options: &'a [(&'a str, String)],
    /// Takes each warning about them.
    pub warn: &'a mut dyn FnMut(String),
}

impl Given<'_> {
    /// The value of `option`, if it has one.
    pub fn option(&self, option: &AppOption) -> Option<&str> {
        self.options.iter().find(|(name, _)| *name == option.name).map(|(_, value)| value.as_str())
    }
}

/// The file or folder that a user gave to one application.
pub struct Input<'a> {
    pub(crate) app: &'static str,
    pub(crate) path: &'a Path,
    pub(crate) warn: &'a mut dyn FnMut(String),
}

impl Input<'_> {
    /// Finds a file by any of its `names`: in a subfolder named for the application, in `input` as
    /// CEDR keeps it, or in the folder itself.
    pub fn file(&self, names: &[&str]) -> Result<PathBuf, InputError> {
        let mut places = [self.app, "input", ""]
            .into_iter()
            .flat_map(|folder| names.iter().map(move |name| self.path.join(folder).join(name)));
        places.find(|place| place.exists()).ok_or_else(|| {
            let (app, names) = (self.app, names.join(" or "));
            let message = match self.path.is_dir() {
                true => format!("has no {names}; put it there, or in a subfolder `{app}`"),
                false => format!("is not a folder; `{app}` takes the one that holds {names}"),
            };
            InputError::unsuitable(self.path, message)
        })
    }

    /// As [`file`](Self::file), for an application with one input, which the user may name itself.
    pub fn only_file(&self, names: &[&str]) -> Result<PathBuf, InputError> {
        if self.path.is_dir() { self.file(names) } else { Ok(self.path.to_owned()) }
    }

    /// Takes exactly `wanted` numbers. A short table is filled with zeros and a long one is cut,
    /// each with a warning.
    pub fn exactly(&mut self, wanted: usize, table: Table) -> Result<Vec<f64>, InputError> {
        let rest = if table.numbers.len() < wanted { "are taken as zero" } else { "are ignored" };
        self.check_count(wanted, &table, rest)?;
        let mut numbers = table.numbers;
        numbers.resize(wanted, 0.0);
        Ok(numbers)
    }

    /// Takes exactly `wanted` pairs of real and imaginary parts, as [`exactly`](Self::exactly) does.
    pub fn pairs(&mut self, wanted: usize, table: Table) -> Result<Vec<Complex32>, InputError> {
        let parts = self.exactly(2 * wanted, table)?;
        Ok(parts.chunks(2).map(|pair| Complex32::new(pair[0] as f32, pair[1] as f32)).collect())
    }

    /// Warns of what becomes of the `rest`, unless the table has the `wanted` count of numbers. A
    /// short table with an empty column is an error: its numbers may all be out of place.
    pub fn check_count(
        &mut self,
        wanted: usize,
        table: &Table,
        rest: &str,
    ) -> Result<(), InputError> {
        let found = table.numbers.len();
        let counts = format!("has {found} numbers and {wanted} are wanted");
        if let Some(column) = table.empty_column().filter(|_| found < wanted) {
            let fix = "write 0 in each of its cells, or remove the spare separators";
            let message = format!("{counts}, and its column {column} is empty; {fix}");
            return Err(InputError::unsuitable(&table.path, message));
        }
        if found != wanted {
            (self.warn)(format!("{} {counts}; the rest {rest}", table.path.display()));
        }
        Ok(())
    }
}
