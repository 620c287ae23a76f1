//! What things cost on the board's CPU.

use serde::Deserialize;

use crate::Offload;

/// Costs of one CPU core in nanoseconds. Policies plan with them, and virtual time is made of them.
#[derive(Clone, Debug, Deserialize, PartialEq)]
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
}

impl Costs {
    /// The modelled Cortex-A9 of `costs/cortex-a9.toml`.
    pub fn cortex_a9() -> Self {
        toml::from_str(include_str!("../costs/cortex-a9.toml"))
            .expect("the shipped costs are valid")
    }

    /// The CPU time that it takes to get a task onto an accelerator.
    pub(crate) fn staging_ns(&self, offload: &Offload) -> u64 {
        (self.transfer(offload.bytes_in, offload.buffers) + self.submit) as u64
    }

    /// The CPU time that it takes to get its result back.
    pub(crate) fn collecting_ns(&self, offload: &Offload) -> u64 {
        (self.interrupt + self.transfer(offload.bytes_out, 1)) as u64
    }

    fn transfer(&self, bytes: usize, buffers: usize) -> f64 {
        bytes as f64 * (self.copy_byte + self.sync_byte) + buffers as f64 * self.sync_call
    }
}
