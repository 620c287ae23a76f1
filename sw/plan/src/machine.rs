//! The units that a plan is made for.

use ferrogate_runtime::{Costs, MAX_CPUS, Platform, Runtime};
use ferrogate_spec::design::Design;
use ferrogate_spec::zynq::REGISTER_ACCESS_NS;

use crate::names::{flaw_in, suggest};
use crate::{Error, MAX_UNITS};

/// About how many register accesses the driver makes.
const SUBMIT_ACCESSES: f64 = 8.0;
const INTERRUPT_ACCESSES: f64 = 2.0;

/// Named units. A name without its final digits is the unit's kind: `cpu2` is a `cpu`.
#[derive(Clone, Debug)]
pub struct Machine {
    pub(crate) units: Vec<String>,
    pub(crate) board: Option<Board>,
}

/// What the runtime's cost model needs to know.
#[derive(Clone, Debug)]
pub(crate) struct Board {
    pub design: Design,
    pub cpus: usize,
    pub costs: Costs,
}

/// One bit for each unit.
pub(crate) type UnitSet = u64;

impl Machine {
    /// Units that work side by side and need nothing of each other. Each task must give its cost.
    pub fn of(names: impl IntoIterator<Item: Into<String>>) -> Result<Self, Error> {
        let units: Vec<String> = names.into_iter().take(MAX_UNITS + 1).map(Into::into).collect();
        if !(1..=MAX_UNITS).contains(&units.len()) {
            return Err(Error::Machine(format!("there must be 1 to {MAX_UNITS} units")));
        }
        for (position, name) in units.iter().enumerate() {
            let twice = units[..position].contains(name).then_some("another has that name");
            if let Some(flaw) = flaw_in(name).or(twice) {
                return Err(Error::Machine(format!("rename the unit {name:?}: {flaw}")));
            }
        }
        Ok(Self { units, board: None })
    }

    /// The runtime's CPUs, and then the accelerators of `design`, which those CPUs drive.
    pub fn board(design: Option<&Design>, cpus: usize, costs: Costs) -> Result<Self, Error> {
        if !(1..=MAX_CPUS).contains(&cpus) {
            return Err(ferrogate_runtime::Error::Cpus(cpus).into());
        }
        let board = Board { design: design.map_or_else(Design::none, Design::clone), cpus, costs };
        Ok(Self { units: board.model().unit_names(), board: Some(board) })
    }

    /// The same board as the `sim` platform runs it, where the driver's register accesses take
    /// simulated time on top of their costs.
    #[must_use]
    pub fn simulated(mut self) -> Self {
        if let Some(Board { costs, .. }) = &mut self.board {
            costs.submit += SUBMIT_ACCESSES * f64::from(REGISTER_ACCESS_NS);
            costs.interrupt += INTERRUPT_ACCESSES * f64::from(REGISTER_ACCESS_NS);
        }
        self
    }

    /// How many of its units, counting from the first, run without being driven.
    pub(crate) fn cpus(&self) -> usize {
        self.board.as_ref().map_or(self.units.len(), |board| board.cpus)
    }

    pub(crate) fn all(&self) -> UnitSet {
        first(self.units.len())
    }

    pub(crate) fn kind(&self, unit: usize) -> &str {
        self.units[unit].trim_end_matches(|c: char| c.is_ascii_digit())
    }

    /// The unit of that name, or else those of that kind, for the node at `path`.
    pub(crate) fn select(&self, name: &str, path: &str) -> Result<UnitSet, Error> {
        let of_kind = (0..self.units.len()).filter(|&unit| self.kind(unit) == name);
        let named = self.units.iter().position(|unit| unit == name);
        match named.map_or_else(|| of_kind.map(|unit| 1 << unit).sum(), |unit| 1 << unit) {
            0 => {
                let advice = suggest(name, self.units.iter().map(String::as_str));
                Err(Error::at(path, format!("names a unit {name:?} that is not there; {advice}")))
            }
            units => Ok(units),
        }
    }

    /// The names of `units`, for a message.
    pub(crate) fn list(&self, units: UnitSet) -> String {
        let names = self.units.iter().enumerate().filter(|&(unit, _)| contains(units, unit));
        names.map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ")
    }
}

impl Board {
    /// The CPUs in `units`, or all if it has none.
    pub fn cpus_among(&self, units: UnitSet) -> UnitSet {
        Some(units & first(self.cpus)).filter(|&cpus| cpus != 0).unwrap_or(first(self.cpus))
    }

    pub fn model(&self) -> Runtime<'_> {
        let (cpus, costs) = (self.cpus, self.costs.clone());
        Runtime { cpus, costs, ..Runtime::new(Platform::Model(&self.design)) }
    }
}

fn first(units: usize) -> UnitSet {
    UnitSet::MAX >> (UnitSet::BITS as usize - units)
}

pub(crate) fn contains(units: UnitSet, unit: usize) -> bool {
    units >> unit & 1 == 1
}
