//! A scheduled graph as logic, blocks, and the delays that keep them in step.

use std::collections::{BTreeMap, HashMap};

use ferrogate_function::Pipeline;
use ferrogate_function::graph::{Binary, Dependence, Float, Graph, Input, Int, Node, Op, UNPACKED};
use ferrogate_function::schedule::Schedule;
use ferrogate_function::timing::latency;
use ferrogate_hdl::graph::Binary as Gate;
use ferrogate_hdl::{Assembly, Net};
use ferrogate_hw::prelude::*;

use crate::float;
use crate::memory::{LineBuffer, Table};
use crate::raster::{Count, Step};

const ADDRESS_BITS: u32 = RamAddress::BITS as u32;

ferrogate_hdl::ports! {
    /// The graph's inputs, and its outputs `latency` enabled cycles later.
    pub struct Ports {
        pub clock: Signal<In, Clock>,
        pub step: Signal<In, Step>,
        pub elements: Vec<Signal<In, Beat>>,
        pub parameters: Vec<Signal<In, U<32>>>,
        pub results: Signal<Out, Beat>,
        pub count: Signal<Out, Count>,
        pub last: Signal<Out, bool>,
    }
}

impl Ports {
    pub fn new(inputs: usize, parameters: usize) -> Self {
        Self { elements: defaults(inputs), parameters: defaults(parameters), ..Self::default() }
    }
}

/// The block for `pipeline`, whose line buffers hold that many `steps`.
pub fn lower(pipeline: &Pipeline, ports: Ports, steps: usize) -> Assembly<Ports> {
    let Pipeline { graph, schedule, .. } = pipeline;
    let (block, (values, taps, constants)) = (Assembly::new(ports), Default::default());
    let mut lowering =
        Lowering { graph, schedule, line_length: steps, block, values, taps, constants };
    graph.live().into_iter().for_each(|node| lowering.node(node));
    let ports = [("results", Beat::BITS), ("count", Count::BITS), ("last", 1)];
    for (&output, (port, width)) in graph.outputs.iter().zip(ports) {
        let value = lowering.read(output, schedule.latency, width as u32);
        lowering.block.drive(&format!("ports.{port}"), value);
    }
    lowering.connect_taps();
    lowering.block
}

struct Lowering<'a> {
    graph: &'a Graph,
    schedule: &'a Schedule,
    line_length: usize,
    block: Assembly<Ports>,
    /// Each node in the clock in which it is ready.
    values: HashMap<Node, Net>,
    /// The registers that hold a node so many clocks later.
    taps: BTreeMap<(Node, u32), Net>,
    constants: HashMap<(u64, u32), Net>,
}

impl Lowering<'_> {
    fn node(&mut self, node: Node) {
        let (graph, name) = (self.graph, self.name(node));
        let (width, start) = (graph.int(node).bits, self.schedule.start(node));
        let value = match graph[node] {
            // These take no logic, and `read` sees through them.
            Op::Constant(_) | Op::Previous(..) | Op::Feedback(_) => return,
            Op::Input(input) => port(input).resize(width, false),
            Op::Wrap(a) | Op::Within(a, _) => self.read(a, start, width),
            Op::Abs(a) => {
                let bits = graph.int(a).bits;
                let (a, zero) = (self.read(a, start, bits), self.constant(0, bits));
                let is_negative = a.clone().binary(Gate::LessSigned, zero.clone());
                let opposite = zero.binary(Gate::Subtract, a.clone());
                self.block.select(&name, is_negative, opposite, a).resize(width, false)
            }
            Op::Binary(binary, a, b) => self.binary(node, binary, [a, b]),
            Op::Select(condition, a, b) => {
                let [condition, a, b] = [(condition, 1), (a, width), (b, width)]
                    .map(|(it, bits)| self.read(it, start, bits));
                self.block.select(&name, condition, a, b)
            }
            Op::Lookup(..) | Op::Above(..) => match width {
                ..=8 => self.memory::<8>(node),
                9..=16 => self.memory::<16>(node),
                17..=32 => self.memory::<32>(node),
                _ => self.memory::<64>(node),
            },
            Op::Unpack(_) => self.instance(node, float::Unpack::default(), &[32], width),
            Op::Float(Float::Add, ..) => {
                self.instance(node, float::Add::default(), &[32; 2], width)
            }
            Op::Float(Float::Multiply, ..) => {
                self.instance(node, float::Multiply::default(), &[UNPACKED.bits; 2], width)
            }
            Op::Float(Float::Divide, ..) => {
                self.instance(node, float::Divide::default(), &[UNPACKED.bits; 2], width)
            }
        };
        let value = self.block.local(&format!("{name}_value"), value);
        self.values.insert(node, value);
    }

    fn binary(&mut self, node: Node, binary: Binary, [a, b]: [Node; 2]) -> Net {
        let (graph, name) = (self.graph, self.name(node));
        let (width, start) = (graph.int(node).bits, self.schedule.start(node));
        // Most operations need only as many bits of their operands as they give.
        let Int { bits, signed } = match binary {
            Binary::ShiftRight => graph.int(a),
            Binary::Min | Binary::Max | Binary::Equal | Binary::Less => {
                graph.int(a).union(graph.int(b))
            }
            _ => graph.int(node),
        };
        let is_shift = matches!(binary, Binary::ShiftLeft | Binary::ShiftRight);
        let (a, b) = (
            self.read(a, start, bits),
            self.read(b, start, if is_shift { graph.int(b).bits } else { bits }),
        );
        let gate = match binary {
            Binary::Add => Gate::Add,
            Binary::Subtract => Gate::Subtract,
            Binary::Multiply => Gate::MultiplySigned,
            Binary::And => Gate::And,
            Binary::Or => Gate::Or,
            Binary::Xor => Gate::Xor,
            Binary::ShiftLeft => Gate::ShiftLeft,
            Binary::ShiftRight if signed => Gate::ShiftRightSigned,
            Binary::ShiftRight => Gate::ShiftRight,
            Binary::Equal => Gate::Equal,
            Binary::Less | Binary::Min | Binary::Max if signed => Gate::LessSigned,
            Binary::Less | Binary::Min | Binary::Max => Gate::Less,
        };
        let result = a.clone().binary(gate, b.clone());
        let result = match binary {
            Binary::Min => self.block.select(&name, result, a, b),
            Binary::Max => self.block.select(&name, result, b, a),
            // Synthesis moves these registers into the DSP slice.
            Binary::Multiply => (0..latency::MULTIPLY).fold(result, |product, stage| {
                let register = format!("{name}_stage{stage}");
                let held = self.block.register(&register, width, false);
                self.block.drive(&format!("{register}.d"), product);
                held
            }),
            _ => result,
        };
        result.resize(width, signed)
    }

    fn memory<const N: usize>(&mut self, node: Node) -> Net {
        let width = self.graph.int(node).bits;
        let word = match self.graph[node] {
            Op::Lookup(table, _) => {
                let entries = self
                    .graph
                    .table(table)
                    .iter()
                    .map(|&entry| Int::unsigned(width).wrap(entry) as u64);
                self.instance(node, Table::<N>::new(entries), &[ADDRESS_BITS], N as u32)
            }
            _ => self.instance(
                node,
                LineBuffer::<N>::new(self.line_length),
                &[N as u32, ADDRESS_BITS, 1],
                N as u32,
            ),
        };
        word.resize(width, false)
    }

    /// The `result` of a block that takes the node's operands on its ports `a`, `b` and `c`.
    fn instance(
        &mut self,
        node: Node,
        block: impl Block + Send + 'static,
        widths: &[u32],
        result: u32,
    ) -> Net {
        let name = self.name(node);
        self.block.instantiate(&name, block);
        for ((operand, &width), port) in self.graph[node].operands().zip(widths).zip('a'..) {
            let value = self.read(operand, self.schedule.start(node), width);
            self.block.drive(&format!("{name}.{port}"), value);
        }
        Net::signal(&format!("{name}.result"), result)
    }

    /// The value that `node` has for the step which is at `clock`, in a word of that `width`.
    fn read(&mut self, node: Node, clock: u32, width: u32) -> Net {
        let Int { bits, signed } = self.graph.int(node);
        // An earlier step is further down the pipeline.
        let earlier = |steps: u32| clock + steps * self.schedule.interval;
        let value = match self.graph[node] {
            Op::Previous(a, steps) => self.read(a, earlier(steps), bits),
            Op::Feedback(number) => {
                let feedback = self.graph.loops[number];
                self.read(feedback.next, earlier(feedback.distance), bits)
            }
            Op::Constant(value) => return self.constant(value as u64, width),
            _ => return self.tap(node, clock, width),
        };
        value.resize(width, signed)
    }

    fn tap(&mut self, node: Node, clock: u32, width: u32) -> Net {
        let Int { bits, signed } = self.graph.int(node);
        let age = clock - self.schedule.ready(node);
        // A steady value need not be delayed, but its logic must still end in a register.
        let age = if self.graph.dependence(node) < Dependence::Stream { age.min(1) } else { age };
        if age == 0 {
            return self.values[&node].clone().resize(width, signed);
        }
        let name = format!("{}_after{age}", self.name(node));
        // A register with a reset stays out of the shift-register LUTs, whose outputs are slow.
        let tap =
            self.taps.entry((node, age)).or_insert_with(|| self.block.register(&name, bits, true));
        tap.clone().resize(width, signed)
    }

    fn constant(&mut self, value: u64, width: u32) -> Net {
        let name = format!("constant{}", self.constants.len());
        self.constants
            .entry((value, width))
            .or_insert_with(|| self.block.constant(&name, value, width))
            .clone()
    }

    /// Joins each node's taps into one delay line.
    fn connect_taps(&mut self) {
        let mut before: Option<(Node, u32, Net)> = None;
        for ((node, age), tap) in self.taps.clone() {
            let (from, mut value) = match before {
                Some((same, from, value)) if same == node => (from, value),
                _ => (0, self.read(node, self.schedule.ready(node), tap.width())),
            };
            let name = format!("{}_after{age}", self.name(node));
            if age - from > 1 {
                let line = format!("{name}_delay");
                let delayed = self.block.delay(&line, tap.width(), (age - from - 1) as usize);
                self.block.drive(&format!("{line}.d"), std::mem::replace(&mut value, delayed));
            }
            self.block.drive(&format!("{name}.d"), value);
            before = Some((node, age, tap));
        }
    }

    fn name(&self, node: Node) -> String {
        format!("{}{}", self.graph[node].name().replace(' ', "_"), node.index())
    }
}

fn port(input: Input) -> Net {
    let of_step = |field, width| Net::signal(&format!("ports.step.val().{field}"), width);
    match input {
        Input::Elements(array) => {
            Net::signal(&format!("ports.elements[{array}]"), Beat::BITS as u32)
        }
        Input::Parameter(word) => Net::signal(&format!("ports.parameters[{word}]"), 32),
        Input::Count => of_step("count", Count::BITS as u32),
        Input::Column => of_step("column", 32),
        Input::Row => of_step("row", 32),
        Input::Inside => of_step("inside", 1),
        Input::OpensRow => of_step("opens_row", 1),
        Input::ClosesRow => of_step("closes_row", 1),
        Input::InFirstRow => of_step("in_first_row", 1),
        Input::ClosesTask => of_step("closes_task", 1),
    }
}
