//! The accelerators that a config's `Worker Threads` ask for.

use anyhow::{Context, Result, ensure};
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::registers::MAX_UNITS;

use super::config::Workers;
use crate::notice;

/// A config's name for a kind of unit, our kernel, and how many it wants.
type Wish = (&'static str, &'static str, usize);

pub struct Wishes([Wish; 3]);

impl Wishes {
    /// None if the config names no kind of accelerator.
    pub fn of(workers: &Workers) -> Option<Self> {
        let kinds = [
            ("fft", "fft", workers.fft),
            ("gemm", "matmul", workers.gemm()),
            ("zip", "zip", workers.zip),
        ];
        let is_any_named = kinds.iter().any(|(.., count)| count.is_some());
        is_any_named
            .then(|| Self(kinds.map(|(name, kernel, count)| (name, kernel, count.unwrap_or(0)))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(.., count)| *count == 0)
    }

    /// A design of just these units, under CEDR's names. Its `gemm` units are for floats, so an
    /// integer one comes with them.
    pub fn design(&self) -> Result<Design> {
        let shipped = |name| Design::shipped(name).context("a shipped design is missing");
        let (base, floats) = (shipped("zedboard")?, shipped("matmul-f32")?);
        let [_, (.., gemms), _] = self.0;
        let total = self
            .0
            .iter()
            .fold(usize::from(gemms > 0), |total, (.., count)| total.saturating_add(*count));
        ensure!(
            total <= MAX_UNITS,
            "`Worker Threads` makes {total} accelerators, and a design holds at most {MAX_UNITS}"
        );

        let like = |design: &Design, kernel| {
            design.units.iter().find(|unit| unit.kernel.name == kernel).cloned()
        };
        let mut units = Vec::new();
        for (name, kernel, count) in self.0 {
            let unit = like(&floats, kernel).or(like(&base, kernel));
            units.extend(
                (1..=count).map(|number| format!("{name}{number}")).zip(unit.into_iter().cycle()),
            );
        }
        units.extend(
            like(&base, "matmul").filter(|_| gemms > 0).map(|unit| ("gemm_int1".into(), unit)),
        );
        let units =
            units.into_iter().enumerate().map(|(index, (name, unit))| Unit { name, index, ..unit });
        Ok(Design { name: "daemon_config".into(), units: units.collect(), ..base })
    }

    /// The positions of a board's units that are more than was asked for. Warns of any that it lacks.
    pub fn surplus(&self, design: &Design) -> Vec<usize> {
        let of_kind = |&(name, kernel, count): &Wish| {
            let units: Vec<_> =
                design.units.iter().filter(|unit| unit.kernel.name == kernel).collect();
            if units.len() < count {
                let (design, found) = (&design.name, units.len());
                notice(format!(
                    "warning: `Worker Threads.{name}` is {count}, but design `{design}` has {found}"
                ));
            }
            units.into_iter().skip(count).map(|unit| unit.index)
        };
        self.0.iter().flat_map(of_kind).collect()
    }
}
