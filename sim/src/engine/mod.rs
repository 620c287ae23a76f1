//! Simulates a circuit cycle by cycle, as machine code.

mod access;
mod codegen;
mod jit;
mod layout;
mod operations;
mod schedule;
mod streams;
mod waveform;

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use ferrogate_hdl::Circuit;
use ferrogate_hdl::graph::{Node, Op};
use ferrogate_hdl::netlist::Netlist;

use self::jit::Machine;
use self::layout::Layout;
use self::streams::StreamChecker;
pub use self::streams::{StreamState, StreamViolation};
use self::waveform::Waveform;

const TICK: usize = 0;
const SETTLE: usize = 1;

/// Why the engine cannot do what it was asked.
#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    /// Cranelift failed.
    #[error("cannot compile the design for this machine: {0}")]
    Compile(#[from] Box<cranelift_module::ModuleError>),
    /// The top block has no such port.
    #[error("the design has no port `{0}`; `Circuit::ports` lists them")]
    NoSuchPort(String),
    /// No block has such a port or local.
    #[error("the design has no signal `{0}`; give a path such as `unit.queue.inlet_valid`")]
    NoSuchSignal(String),
    /// The waveform's file failed.
    #[error("cannot write the waveform: {0}")]
    Waveform(#[from] io::Error),
}

/// A port of the top block, for the engine that gave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire(usize);

/// A running circuit. Storage and inputs start at zero, except that `clock_enable` starts set.
pub struct Engine {
    netlist: Arc<Netlist>,
    layout: Layout,
    machine: Machine<2>,
    wires: HashMap<String, Wire>,
    cycle: u64,
    waveform: Option<Waveform>,
    checker: Option<StreamChecker>,
    observed: Range<u64>,
}

impl Engine {
    /// Compiles `circuit`, and settles its outputs.
    pub fn new(circuit: &Circuit) -> Result<Self, EngineError> {
        let netlist = Arc::clone(circuit.netlist());
        let mut layout = Layout::new(&netlist);
        let names = circuit.ports().iter().map(|port| port.name.clone());
        let wires = names.zip((0..).map(Wire)).collect();
        let programs =
            [schedule::tick(&netlist), schedule::settle(&netlist.graph, &layout.outputs)];
        let machine = Machine::compile(&netlist, &mut layout, programs)?;
        let mut engine = Self {
            netlist,
            layout,
            machine,
            wires,
            cycle: 0,
            waveform: None,
            checker: None,
            observed: 0..u64::MAX,
        };
        if let Ok(enable) = engine.wire("clock_enable") {
            engine.set(enable, 1);
        }
        engine.settle();
        Ok(engine)
    }

    /// The port with this flattened name, such as `inlet_data_address`.
    pub fn wire(&self, name: &str) -> Result<Wire, EngineError> {
        self.wires.get(name).copied().ok_or_else(|| EngineError::NoSuchPort(name.into()))
    }

    /// Drives an input with as many low bits of `value` as it has.
    #[inline]
    pub fn set(&mut self, wire: Wire, value: u64) {
        self.machine.set_port(wire.0, value);
    }

    /// A port's bits, zero-extended. Outputs are as of the last `settle` or `tick`.
    #[inline]
    pub fn get(&self, wire: Wire) -> u64 {
        self.machine.port(wire.0)
    }

    /// Brings the outputs up to date with the inputs. A `tick` needs no `settle` before or after.
    #[inline]
    pub fn settle(&mut self) {
        self.machine.run(SETTLE);
    }

    /// One rising edge of the clock.
    #[inline]
    pub fn tick(&mut self) {
        if (self.waveform.is_some() || self.checker.is_some())
            && self.observed.contains(&self.cycle)
        {
            self.observe();
        }
        self.machine.run(TICK);
        self.cycle += 1;
        self.settle();
    }

    /// The present cycle's number, which each tick raises by one.
    pub fn cycle(&self) -> u64 {
        self.cycle
    }

    /// Renumbers the present cycle, for a caller that skips idle ones. Waveforms show the gap.
    pub fn set_cycle(&mut self, cycle: u64) {
        self.cycle = cycle;
    }

    /// Records and checks only these cycles, and runs all others at full speed.
    pub fn observe_only(&mut self, cycles: Range<u64>) {
        self.observed = cycles;
    }

    /// The present value of any port or local, by a path such as `unit.queue.inlet_valid`. It is
    /// interpreted, so this is for reports and tests.
    pub fn peek(&self, path: &str) -> Result<u64, EngineError> {
        let node = self.netlist.find(path).ok_or_else(|| EngineError::NoSuchSignal(path.into()))?;
        Ok(self.interpret(self.netlist.graph.cone([node]))[node.index()])
    }

    /// The present state of every valid/ready pair in the hierarchy, each under its outermost name.
    pub fn streams(&self) -> Vec<StreamState> {
        streams::states(&self.netlist, &self.interpret(self.netlist.graph.nodes()))
    }

    /// From now on, checks on every tick that no stream withdraws or changes a waiting word.
    pub fn check_streams(&mut self) {
        self.checker = Some(StreamChecker::new(&self.netlist));
    }

    /// The first breach that [`check_streams`](Self::check_streams) has found.
    pub fn stream_violation(&self) -> Option<&StreamViolation> {
        self.checker.as_ref()?.violation.as_ref()
    }

    /// From now on, writes every port and local to `file` as VCD. Give it a buffered file.
    pub fn record(
        &mut self,
        file: impl Write + Send + 'static,
        period_ns: f64,
    ) -> Result<(), EngineError> {
        self.waveform = Some(Waveform::start(&self.netlist, Box::new(file), period_ns)?);
        Ok(())
    }

    /// Ends the recording, if there is one, and reports any failure to write it.
    pub fn finish_recording(&mut self) -> Result<(), EngineError> {
        let Some(mut waveform) = self.waveform.take() else { return Ok(()) };
        if self.observed.contains(&self.cycle) {
            waveform.sample(self.cycle, &self.interpret(self.netlist.graph.nodes()));
        }
        Ok(waveform.finish()?)
    }

    #[cold]
    fn observe(&mut self) {
        let values = match &self.checker {
            Some(checker) if self.waveform.is_none() => {
                self.interpret(checker.cone.iter().copied())
            }
            _ => self.interpret(self.netlist.graph.nodes()),
        };
        if let Some(waveform) = &mut self.waveform {
            waveform.sample(self.cycle, &values);
        }
        if let Some(checker) = &mut self.checker {
            checker.sample(self.cycle, &values);
        }
    }

    /// A table with the values of `nodes`, which must list operands before their users.
    fn interpret(&self, nodes: impl IntoIterator<Item = Node>) -> Vec<u64> {
        let (graph, state) = (&self.netlist.graph, self.machine.state());
        let mut values = vec![0; graph.nodes().len()];
        for node in nodes {
            values[node.index()] = match graph[node] {
                Op::Source(_) => self.layout.sources.get(&node).map_or(0, |slot| slot.read(state)),
                Op::Read(memory, address) => {
                    self.layout.memories[memory].nth(values[address.index()] as usize).read(state)
                }
                op => {
                    graph.evaluate(op, graph.width(node), |n| Some(values[n.index()])).unwrap_or(0)
                }
            };
        }
        values
    }
}
