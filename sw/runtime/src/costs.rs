//! What things cost on the board's CPU.

use ferrogate_spec::toml_file;
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::Error;
use crate::task::IN_PLACE_BYTES;

const CORTEX_A9: &str = include_str!("../costs/cortex-a9.toml");
/// A second. With more, sums of costs could overflow the clock.
const MAX_COST_NS: f64 = 1e9;

/// Costs of one CPU core in nanoseconds. Policies plan with them, and virtual time is made of them.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Costs {
    /// An FFT, per point and radix-2 stage.
    pub fft_point_stage: f64,
    /// A matrix product, per real multiply-accumulate.
    pub multiply_accumulate: f64,
    /// A scalar floating-point operation.
    pub flop: f64,
    /// Copying a byte into or out of DMA memory.
    pub copy_byte: f64,
    /// A cache sync, per byte.
    pub sync_byte: f64,
    /// A cache sync, per call.
    pub sync_call: f64,
    /// Checking and queueing a job.
    pub submit: f64,
    /// Taking a unit's interrupt.
    pub interrupt: f64,
    /// A scheduling round, whatever its size.
    pub round: f64,
    /// Each task in a round.
    pub round_task: f64,
    /// Each choice that a policy weighs.
    pub round_choice: f64,
}

impl Costs {
    /// The modelled Cortex-A9 of `costs/cortex-a9.toml`.
    pub fn cortex_a9() -> Self {
        toml::from_str(CORTEX_A9).expect("the shipped costs are valid")
    }

    /// The Cortex-A9's costs, with those that the text of a calibration file names replaced.
    pub fn calibrated(text: &str) -> Result<Self, Error> {
        let refuse = |error: toml::de::Error| Error::Costs(error.to_string().trim_end().to_owned());
        let mut costs: Table = CORTEX_A9.parse().map_err(refuse)?;
        let given: Table = toml_file::Place::toml("a cost file", text)
            .read()
            .map_err(|mistake| Error::Costs(mistake.to_string()))?;
        for (key, value) in given {
            if !costs.contains_key(&key) {
                let advice = ferrogate_spec::suggest::advice(&key, costs.keys());
                return Err(Error::Costs(format!("there is no cost `{key}`; {advice}")));
            }
            let ns = value.as_float().or(value.as_integer().map(|whole| whole as f64));
            let Some(ns) = ns.filter(|ns| (0.0..=MAX_COST_NS).contains(ns)) else {
                let message =
                    format!("`{key}` must be 0 to {MAX_COST_NS} nanoseconds, not {value}");
                return Err(Error::Costs(message));
            };
            costs.insert(key, ns.into());
        }
        costs.try_into().map_err(refuse)
    }

    /// Copying that many bytes between ordinary and DMA memory.
    pub fn copy_ns(&self, bytes: usize) -> f64 {
        bytes as f64 * self.copy_byte
    }

    /// Syncing the cache for a buffer of that many bytes, as it passes between a CPU and a job.
    pub fn sync_ns(&self, bytes: usize) -> f64 {
        bytes as f64 * self.sync_byte + self.sync_call
    }

    /// Passing an array of that many bytes from the CPU task that makes it to a job.
    pub fn to_job_ns(&self, bytes: usize) -> f64 {
        self.sync_ns(bytes) + if bytes < IN_PLACE_BYTES { self.copy_ns(bytes) } else { 0.0 }
    }
}
