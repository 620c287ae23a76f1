//! What an instance of an application hands back.

use std::fmt;
use std::io::{self, Write};

use serde_json::{Map, Value};

/// What one instance found.
#[derive(Debug)]
pub struct Answer {
    /// For scripts.
    pub values: Map<String, Value>,
    /// For people, on one line.
    pub summary: String,
    /// Whether it is right, where that is known.
    pub passed: Option<bool>,
    /// Its files, which cost nothing until they are written.
    pub files: Vec<OutputFile>,
}

type Fill = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + Send>;

/// A result that is kept as a file.
pub struct OutputFile {
    /// One of its program's [`outputs`](crate::Program::outputs).
    pub name: String,
    /// Writes the contents.
    pub fill: Fill,
}

impl Answer {
    /// An answer that has not been checked and has no files.
    pub fn new<const N: usize>(summary: impl Into<String>, values: [(&str, Value); N]) -> Self {
        let values = values.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        Self { values, summary: summary.into(), passed: None, files: Vec::new() }
    }

    /// Adds a file.
    pub fn with_file(
        mut self,
        name: impl Into<String>,
        fill: impl Fn(&mut dyn Write) -> io::Result<()> + Send + 'static,
    ) -> Self {
        self.files.push(OutputFile { name: name.into(), fill: Box::new(fill) });
        self
    }

    /// Records the value that `key` should have, and whether the answer is right.
    pub fn expect(&mut self, key: &str, expected: impl Into<Value>, is_right: bool) {
        let expected = expected.into();
        if !is_right {
            self.summary += &format!(", but {key} should be {expected}");
        }
        self.values.insert(format!("expected_{key}"), expected);
        self.passed = Some(is_right && self.passed != Some(false));
    }

    /// As [`expect`](Self::expect), for a value that must be met exactly.
    pub fn expect_exactly(&mut self, key: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        let is_right = self.values.get(key) == Some(&expected);
        self.expect(key, expected, is_right);
    }

    /// As [`expect`](Self::expect), for a number that must be met within `tolerance`.
    pub fn expect_near(&mut self, key: &str, expected: f64, tolerance: f64) {
        let found = self.values.get(key).and_then(Value::as_f64);
        self.expect(
            key,
            expected,
            found.is_some_and(|found| (found - expected).abs() <= tolerance),
        );
    }
}

impl fmt::Debug for OutputFile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_or_missing_value_fails_the_answer() {
        let answer = || Answer::new("found", [("row", 3.into()), ("level", 0.5.into())]);
        for (row, key, level, passed) in [
            (3, "level", 0.6, true),
            (4, "level", 0.5, false),
            (3, "level", 0.7, false),
            (3, "depth", 0.5, false),
        ] {
            let mut answer = answer();
            answer.expect_exactly("row", row);
            answer.expect_near(key, level, 0.15);
            assert_eq!(answer.passed, Some(passed));
            assert_eq!(answer.summary.contains("should be"), !passed);
        }
    }
}
