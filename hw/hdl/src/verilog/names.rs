//! Identifiers that are legal and distinct.

use std::collections::HashSet;
use std::sync::LazyLock;

/// Those of SystemVerilog too, since some tools read every file as that.
static KEYWORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("keywords.txt").split_whitespace().collect());

/// The identifiers of one Verilog scope.
#[derive(Clone, Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn is_free(&self, name: &str) -> bool {
        !self.0.contains(name) && !KEYWORDS.contains(name)
    }

    /// `wanted`, with a number after it if it is a keyword or taken.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'n');
        }
        let mut name = stem.clone();
        let mut number = 0;
        while !self.is_free(&name) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        self.0.insert(name.clone());
        name
    }
}
