//! The delay model: how long each operation takes on a 7-series FPGA, without routing.
//!
//! The figures are fitted to what Yosys reports for the cells that each operation becomes.

use crate::graph::Binary::*;
use crate::graph::{Float, Graph, Input, Node, Op};

/// The picoseconds of logic that may lie between two registers.
pub const PERIOD: u32 = 3000;

/// A LUT whose inputs are all in use.
const LUT: u32 = 500;
/// A gate of two inputs, which shares a LUT with its neighbours.
const GATE: u32 = 250;
/// Into a carry chain and out again.
const CARRY_ENDS: u32 = 850;
/// Along four bits of a carry chain.
const CARRY: u32 = 115;
/// From the operands of a DSP slice to its product register.
const DSP_SETUP: u32 = 1500;
const DSP_OUTPUT: u32 = 150;
/// The logic in front of the first register of a float block.
const FLOAT_SETUP: u32 = 2200;
const RAM_SETUP: u32 = 600;
/// Synthesis makes a short table of LUTs, in front of its register.
const TABLE_SETUP: u32 = 2200;

/// The clocks that the blocks take. Lowering asserts that they do.
pub mod latency {
    /// The product register of a DSP slice, and its output register.
    pub const MULTIPLY: u32 = 2;
    /// A block RAM, and the register that its slow output needs.
    pub const MEMORY: u32 = 2;
    /// `Unpacker`
    pub const UNPACK: u32 = 4;
    /// `Adder` and `Packer`
    pub const FLOAT_ADD: u32 = 12;
    /// `Multiplier` and `Packer`
    pub const FLOAT_MULTIPLY: u32 = 8;
    /// `Divider` and `Packer`
    pub const FLOAT_DIVIDE: u32 = 30;
}

/// The path through one operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// Picoseconds from its operands to its first register, or to its result if it has none.
    pub setup: u32,
    /// The registers on the way.
    pub latency: u32,
    /// Picoseconds from its last register to its result.
    pub output: u32,
}

impl Timing {
    /// That of a node.
    pub fn of(graph: &Graph, node: Node) -> Self {
        let block = |setup, latency| Self { setup, latency, output: 0 };
        match graph[node] {
            Op::Input(Input::Parameter(_)) => Self::default(),
            // The stage has used up the clock in which it presents a step.
            Op::Input(_) => block(PERIOD, 0),
            Op::Binary(Multiply, ..) => {
                Self { output: DSP_OUTPUT, ..block(DSP_SETUP, latency::MULTIPLY) }
            }
            Op::Lookup(..) => block(TABLE_SETUP, latency::MEMORY),
            Op::Above(..) => block(RAM_SETUP, latency::MEMORY),
            Op::Unpack(_) => block(FLOAT_SETUP, latency::UNPACK),
            Op::Float(Float::Add, ..) => block(FLOAT_SETUP, latency::FLOAT_ADD),
            Op::Float(Float::Multiply, ..) => block(PERIOD, latency::FLOAT_MULTIPLY),
            Op::Float(Float::Divide, ..) => block(PERIOD, latency::FLOAT_DIVIDE),
            _ => block(logic(graph, node).min(PERIOD), 0),
        }
    }
}

fn logic(graph: &Graph, node: Node) -> u32 {
    let is_constant = |node| graph.as_constant(node).is_some();
    let widest = |a, b| graph.int(a).union(graph.int(b)).bits;
    let adder = |bits: u32| if bits <= 3 { LUT } else { CARRY_ENDS + bits.div_ceil(4) * CARRY };
    let comparator = |bits: u32| adder(bits.div_ceil(2) + 1);
    match graph[node] {
        Op::Binary(Add | Subtract, ..) => adder(graph.int(node).bits),
        Op::Abs(_) => GATE + adder(graph.int(node).bits),
        Op::Binary(And | Or | ShiftLeft | ShiftRight, _, b) if is_constant(b) => 0,
        Op::Binary(Or, a, b) if lies_below(graph, a, b) || lies_below(graph, b, a) => 0,
        Op::Binary(Xor, _, b) if is_constant(b) => GATE / 2,
        Op::Binary(And | Or | Xor, ..) => GATE,
        // A LUT chooses among four, and so takes two bits of the distance.
        Op::Binary(ShiftLeft | ShiftRight, _, by) => GATE + graph.int(by).bits.div_ceil(2) * LUT,
        Op::Binary(Equal, a, b) => {
            let inputs = widest(a, b) * if is_constant(b) { 1 } else { 2 };
            (inputs.max(2) - 1).ilog(6) * LUT + LUT
        }
        Op::Binary(Less, _, b) if graph.as_constant(b) == Some(0) => 0,
        Op::Binary(Less, a, b) => comparator(widest(a, b)),
        Op::Binary(Min | Max, a, b) => comparator(widest(a, b)) + LUT,
        Op::Select(_, a, b) if is_constant(a) || is_constant(b) => GATE,
        Op::Select(..) => LUT * 3 / 4,
        _ => 0,
    }
}

/// Whether `low` only fills the zeros that a shift has left in `high`.
fn lies_below(graph: &Graph, low: Node, high: Node) -> bool {
    let Op::Binary(ShiftLeft, _, by) = graph[high] else { return false };
    let int = graph.int(low);
    !int.signed && i128::from(int.bits) <= graph.range(by).low
}
