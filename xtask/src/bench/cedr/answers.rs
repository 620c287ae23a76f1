//! Whether an application gave the same answer under both daemons.

use anyhow::{Result, ensure};
use ferrogate_apps::picture;

use super::trial::Trial;

/// The share of pixels that may differ. The lane fit moves with the last bits of its input.
const MOST_CHANGED_PIXELS: f64 = 0.01;

#[derive(Clone, Copy)]
pub enum Answer {
    /// Each instance prints this.
    Says(&'static str),
    /// The numbers in this file agree within that.
    Writes(&'static str, f64),
    /// This picture is nearly the same.
    Draws(&'static str),
}

impl Answer {
    pub fn check(self, theirs: &Trial, ours: &Trial, instances: usize) -> Result<()> {
        match self {
            Self::Says(words) => {
                for trial in [theirs, ours] {
                    let said = trial.text(Trial::OUTPUT)?;
                    ensure!(
                        said.matches(words).count() == instances,
                        "`{words}` is missing from:\n{said}"
                    );
                }
            }
            Self::Writes(file, tolerance) => {
                let (expected, actual) = (numbers(&theirs.text(file)?), numbers(&ours.text(file)?));
                ensure!(
                    !expected.is_empty() && expected.len() == actual.len(),
                    "{file} is incomplete"
                );
                // The files have six decimals, which a binary fraction does not quite hold.
                let differs =
                    |(a, b): &(&f64, &f64)| (*a - *b).abs().total_cmp(&(tolerance + 1e-12)).is_gt();
                let difference = expected.iter().zip(&actual).find(differs);
                ensure!(difference.is_none(), "{file} differs: {difference:?}");
            }
            Self::Draws(file) => {
                let (expected, actual) =
                    (picture::read(&theirs.path(file))?, picture::read(&ours.path(file))?);
                let changed =
                    expected.pixels().zip(actual.pixels()).filter(|(a, b)| a != b).count();
                let is_near =
                    changed as f64 <= MOST_CHANGED_PIXELS * expected.pixels().len() as f64;
                ensure!(
                    expected.dimensions() == actual.dimensions() && is_near,
                    "{changed} pixels of {file} differ"
                );
            }
        }
        Ok(())
    }
}

fn numbers(text: &str) -> Vec<f64> {
    text.split(|c: char| c.is_whitespace() || c == ',')
        .filter_map(|word| word.parse().ok())
        .collect()
}
