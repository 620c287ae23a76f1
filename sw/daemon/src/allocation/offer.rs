//! What a board advertises, and whether that meets a submission's requirements.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::{fmt, slice};

use ferrogate_spec::design::Unit;
use ferrogate_spec::registers::DMA_MEMORY;
use ferrogate_spec::suggest::advice;
use serde::{Deserialize, Serialize};

use super::requirement::{Need, Test, split};
use super::{Amounts, CORE, Capacity, Requirement};

/// The name of a board or a submission. It is safe as a file's name and in a message's subject.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Name(String);

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let is_sound = is_plain && (1..=64).contains(&text.len());
        is_sound.then(|| Self(text.into())).ok_or("a name is 1 to 64 letters, digits, `_` and `-`")
    }
}

serde_plain::derive_deserialize_from_fromstr!(Name, "a name");

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A `KEY=VALUE` that a board is given by whoever deploys it.
#[derive(Clone, Debug)]
pub struct Tag(String, String);

impl FromStr for Tag {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.contains('=').then(|| split(text)).transpose()? {
            Some((key, "=", value)) => Ok(Self(key, value.into())),
            _ => Err("write it as KEY=VALUE"),
        }
    }
}

/// What a board has.
///
/// ```
/// use ferrogate_daemon::allocation::{Capacity, Offer};
///
/// let offer = Offer::new("bench".parse()?, 2, &[]);
/// let claim = offer.admit(&["cpus>=2".parse()?, "cpu=0.5".parse()?])?;
/// assert_eq!(claim[&Capacity::Cpu], 50);
/// let refusal = offer.admit(&["cpus>2".parse()?]).unwrap_err();
/// assert_eq!(refusal, "board `bench` fails `cpus>2`: it has cpus=2");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    /// The board's name.
    pub name: Name,
    /// What work may compare.
    pub properties: BTreeMap<String, Vec<String>>,
    /// What work must ask for.
    pub labels: BTreeMap<String, String>,
    /// What work may reserve.
    pub capacities: Amounts,
}

impl Offer {
    /// That of this machine, with so many CPU workers and these accelerators.
    pub fn new(name: Name, cpus: usize, units: &[Unit]) -> Self {
        let dma_bytes = if units.is_empty() { 0 } else { DMA_MEMORY.len() as u64 };
        let capacities = [(Capacity::Cpu, cpus as u64 * CORE), (Capacity::Dma, dma_bytes)].into();
        let (properties, labels) = Default::default();
        let mut offer = Self { name: name.clone(), properties, labels, capacities };
        offer.describe("name", name);
        offer.describe("arch", std::env::consts::ARCH);
        offer.describe("cpus", cpus);
        for Unit { kernel, settings, .. } in units {
            let count = units.iter().filter(|unit| unit.kernel == *kernel).count();
            offer.describe(kernel.name, count);
            offer.capacities.insert(Capacity::Exclusive(kernel.name.into()), count as u64);
            for (parameter, setting) in kernel.parameters.iter().zip(settings) {
                offer.describe(&format!("{}.{}", kernel.name, parameter.name), setting);
            }
        }
        offer
    }

    /// Gives a property one more value.
    pub fn describe(&mut self, key: &str, value: impl ToString) {
        let (values, value) = (self.properties.entry(key.into()).or_default(), value.to_string());
        if !values.contains(&value) {
            values.push(value);
        }
    }

    /// Adds the deployer's own properties and labels, whose keys must be new.
    pub fn tag(&mut self, properties: &[Tag], labels: &[Tag]) -> Result<(), String> {
        for Tag(key, value) in properties {
            self.check_is_new(key)?;
            self.describe(key, value);
        }
        for Tag(key, value) in labels {
            self.check_is_new(key)?;
            self.labels.insert(key.clone(), value.clone());
        }
        Ok(())
    }

    /// What each instance would claim here, or else the requirement that can never be met.
    pub fn admit(&self, requirements: &[Requirement]) -> Result<Amounts, String> {
        let (board, mut claim) = (&self.name, Amounts::new());
        for requirement in requirements {
            let met = match &requirement.need {
                Need::Property(key, test) => self.compare(key, test),
                Need::Amount(capacity, amount) => self.reserve(capacity, *amount, &mut claim),
            };
            met.map_err(|cause| format!("board `{board}` fails `{requirement}`: {cause}"))?;
        }
        let asks_for = |label: &str| {
            let mut needs = requirements.iter().map(|requirement| &requirement.need);
            needs.any(|need| matches!(need, Need::Property(key, Test::Is(_)) if key == label))
        };
        match self.labels.iter().find(|(key, _)| !asks_for(key)) {
            Some((key, value)) => Err(format!(
                "board `{board}` takes only work that asks for its label, with --require {key}={value}"
            )),
            None => Ok(claim),
        }
    }

    fn values(&self, key: &str) -> Option<&[String]> {
        self.properties.get(key).map(Vec::as_slice).or(self.labels.get(key).map(slice::from_ref))
    }

    fn check_is_new(&self, key: &str) -> Result<(), String> {
        match self.values(key).is_some() || key.parse::<Capacity>().is_ok() {
            true => Err(format!("the board already has a `{key}`; choose another key")),
            false => Ok(()),
        }
    }

    fn compare(&self, key: &str, test: &Test) -> Result<(), String> {
        match self.values(key) {
            Some(values) if test.passes(values) => Ok(()),
            Some(values) => Err(format!("it has {key}={}", values.join(","))),
            None => {
                let keys = self.properties.keys().chain(self.labels.keys()).cloned();
                let keys = keys.chain(self.capacities.keys().map(Capacity::to_string));
                Err(format!("it has no `{key}`; {}", advice(key, keys)))
            }
        }
    }

    fn reserve(&self, capacity: &Capacity, amount: u64, claim: &mut Amounts) -> Result<(), String> {
        let total = self.capacities.get(capacity).copied().unwrap_or(0);
        if amount > total {
            return Err(format!("it has {capacity}={} in all", capacity.show(total)));
        }
        let claimed = claim.entry(capacity.clone()).or_default();
        *claimed = amount.max(*claimed);
        Ok(())
    }
}
