//! What a board needs of a simulator.

use crate::{Engine, EngineError, StreamState, StreamViolation, Wire};

/// A running `ferrogate_core`: our [`Engine`], or another simulator to compare it with. No output
/// of the core depends on an input within a cycle, so outputs need only be valid after a tick.
pub trait Rtl {
    /// A port, looked up once.
    type Pin: Copy;

    /// The port with this name.
    fn pin(&self, name: &str) -> Result<Self::Pin, EngineError>;
    /// Drives an input.
    fn set(&mut self, pin: Self::Pin, value: u64);
    /// Reads an output.
    fn get(&self, pin: Self::Pin) -> u64;
    /// One rising edge of `aclk`.
    fn tick(&mut self);

    /// The streams inside the design, if the simulator can see them.
    fn streams(&self) -> Vec<StreamState> {
        Vec::new()
    }

    /// The first of them that broke its rule, if the simulator checks them.
    fn stream_violation(&self) -> Option<&StreamViolation> {
        None
    }

    /// Hears the board's count of cycles whenever that jumps, so that waveforms agree with it.
    fn set_cycle(&mut self, _cycle: u64) {}
}

impl Rtl for Engine {
    type Pin = Wire;

    fn pin(&self, name: &str) -> Result<Wire, EngineError> {
        self.wire(name)
    }

    #[inline]
    fn set(&mut self, pin: Wire, value: u64) {
        Self::set(self, pin, value);
    }

    #[inline]
    fn get(&self, pin: Wire) -> u64 {
        Self::get(self, pin)
    }

    #[inline]
    fn tick(&mut self) {
        Self::tick(self);
    }

    fn streams(&self) -> Vec<StreamState> {
        Self::streams(self)
    }

    #[inline]
    fn stream_violation(&self) -> Option<&StreamViolation> {
        Self::stream_violation(self)
    }

    fn set_cycle(&mut self, cycle: u64) {
        Self::set_cycle(self, cycle);
    }
}
