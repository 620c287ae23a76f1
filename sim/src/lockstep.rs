//! Runs a block in the engine and as plain Rust side by side.

use ferrogate_hdl::prelude::{Block, Clock, In, Signal};
use ferrogate_hdl::{Circuit, Direction, port_values};

use crate::{Engine, EngineError};

/// Why a [`Lockstep`] stopped.
#[derive(Debug, thiserror::Error)]
pub enum LockstepError {
    /// The block was refused.
    #[error(transparent)]
    Elaboration(#[from] ferrogate_hdl::Error),
    /// The engine could not be built.
    #[error(transparent)]
    Engine(#[from] EngineError),
    /// The two evaluations differ.
    #[error("cycle {cycle}: `{port}` is {rust:#x} in Rust but {engine:#x} in the engine")]
    #[expect(missing_docs, reason = "the message explains the fields")]
    Disagreement { cycle: u64, port: String, rust: u64, engine: u64 },
}

/// Set the `next` of the block's inputs, then `settle` or `tick`: the engine gets the same
/// inputs, and must give the same outputs as the block's own `update` methods.
pub struct Lockstep<B: ?Sized> {
    /// The block as rust-hdl evaluates it.
    pub block: Box<B>,
    circuit: Circuit,
    engine: Engine,
}

impl<B: Block> Lockstep<B> {
    /// Compares `block` with its own circuit.
    pub fn new(block: B) -> Result<Self, LockstepError> {
        let circuit = Circuit::elaborate("top", &block)?;
        Self::against(Box::new(block), circuit)
    }
}

impl<B: Block + ?Sized> Lockstep<B> {
    /// Compares `block` with a circuit that has the same ports.
    pub fn against(block: Box<B>, circuit: Circuit) -> Result<Self, LockstepError> {
        Ok(Self { block, engine: Engine::new(&circuit)?, circuit })
    }

    /// Applies the inputs and compares the outputs.
    pub fn settle(&mut self) -> Result<(), LockstepError> {
        let values = self.evaluate();
        for (port, &value) in self.circuit.ports().iter().zip(&values) {
            if port.direction == Direction::Input {
                self.engine.set(self.engine.wire(&port.name)?, value);
            }
        }
        self.engine.settle();
        self.compare(&values)
    }

    /// Compares the outputs before and after one rising edge of the clock that `clock` picks out.
    pub fn tick(
        &mut self,
        clock: impl Fn(&mut B) -> &mut Signal<In, Clock>,
    ) -> Result<(), LockstepError> {
        self.settle()?;
        clock(&mut self.block).next.tick = true;
        let values = self.evaluate();
        clock(&mut self.block).next.tick = false;
        self.engine.tick();
        self.compare(&values)
    }

    fn evaluate(&mut self) -> Vec<u64> {
        self.block.update_all();
        while self.block.has_changed() {
            self.block.update_all();
        }
        port_values(&*self.block)
    }

    fn compare(&self, values: &[u64]) -> Result<(), LockstepError> {
        for (port, &rust) in self.circuit.ports().iter().zip(values) {
            let engine = self.engine.get(self.engine.wire(&port.name)?);
            if port.direction == Direction::Output && engine != rust {
                let (cycle, port) = (self.engine.cycle(), port.name.clone());
                return Err(LockstepError::Disagreement { cycle, port, rust, engine });
            }
        }
        Ok(())
    }
}
