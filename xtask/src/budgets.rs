//! The recorded figures that no change may make worse.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::tools::repository;

const HEADER: &str =
    "# Written by `cargo xtask synth --record` and `cargo xtask bench --record`.\n\n";

/// Figures by subject and name. For all of them, less is better.
pub struct Budgets {
    recorded: BTreeMap<String, BTreeMap<String, u64>>,
    recording: bool,
    breaches: Vec<String>,
}

impl Budgets {
    /// The budgets in the repository. If `recording`, new figures replace them.
    pub fn load(recording: bool) -> Result<Self> {
        let text = fs::read_to_string(path()).context("cannot read xtask/budgets.toml")?;
        Ok(Self { recorded: toml::from_str(&text)?, recording, breaches: Vec::new() })
    }

    /// Holds `value` to its budget plus `slack_percent`. A figure with no budget is a breach too.
    pub fn hold(&mut self, subject: &str, name: &str, value: u64, slack_percent: u64) {
        let figures = self.recorded.entry(subject.into()).or_default();
        match figures.get(name) {
            _ if self.recording => _ = figures.insert(name.into(), value),
            Some(budget) if value * 100 <= budget * (100 + slack_percent) => {}
            Some(budget) => self.breaches.push(format!(
                "{subject}: {name} is {value}, over its budget of {budget}; --record accepts that"
            )),
            None => {
                self.breaches.push(format!("{subject}: {name} has no budget; --record sets one"))
            }
        }
    }

    /// Notes `breach` unless a condition `holds` that no recording can relax.
    pub fn require(&mut self, holds: bool, breach: String) {
        self.breaches.extend((!holds).then_some(breach));
    }

    /// Saves what was recorded, and lists the breaches if there are any.
    pub fn close(self) -> Result<Option<String>> {
        if self.recording {
            fs::write(path(), HEADER.to_owned() + &toml::to_string(&self.recorded)?)?;
        }
        Ok((!self.breaches.is_empty()).then(|| self.breaches.join("\n")))
    }
}

fn path() -> PathBuf {
    repository().join("xtask/budgets.toml")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_figure_within_its_slack_passes() {
        for (name, value, slack, passes) in [
            ("lut", 100, 0, true),
            ("lut", 101, 0, false),
            ("lut", 103, 3, true),
            ("lut", 104, 3, false),
            ("dsp", 0, 3, false),
        ] {
            let recorded = toml::from_str("[design]\nlut = 100").unwrap();
            let mut budgets = Budgets { recorded, recording: false, breaches: Vec::new() };
            budgets.hold("design", name, value, slack);
            assert_eq!(budgets.close().unwrap().is_none(), passes, "{name} = {value}");
        }
    }
}
