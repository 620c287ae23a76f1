//! The operations of a graph, and what they mean.

use super::{Int, Node, Range};

/// How a node's value comes about. Operands are integers, whatever their types; the exact result
/// is then wrapped to the node's own type. A flag is 0 or 1, and a float is its 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// This value.
    Constant(i128),
    /// What the stage around the graph presents in this step.
    Input(Input),
    /// The value that the [`Loop`](super::Loop) of this number brings from an earlier step.
    Feedback(usize),
    /// The operand's value this many steps ago. It is arbitrary in the first steps of a task.
    Previous(Node, u32),
    /// A line buffer, as `Above(value, column, write)`: the `value` of the last earlier step that
    /// had this `column` and had `write` set. It is arbitrary if there was none.
    Above(Node, Node, Node),
    /// The operand.
    Wrap(Node),
    /// The operand, which lies in this range in every step where the result matters.
    Within(Node, Range),
    /// The operand's magnitude.
    Abs(Node),
    /// Two operands combined.
    Binary(Binary, Node, Node),
    /// The second operand if the first is 1, else the third.
    Select(Node, Node, Node),
    /// An entry of the table of this number. The index wraps at the table's length.
    Lookup(usize, Node),
    /// A float in the [`UNPACKED`] format.
    Unpack(Node),
    /// The IEEE 754 result, rounded to nearest even. Every NaN is `f32::NAN`.
    Float(Float, Node, Node),
}

/// What a graph can know of a step. A step has one element for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// The packed elements from this input array. Those past `Count` are arbitrary.
    Elements(usize),
    /// This word of the parameters.
    Parameter(usize),
    /// The lanes that lie within the row. It is 0 in the padding after a row.
    Count,
    /// The steps before this one in its row.
    Column,
    /// The rows before this one in its frame.
    Row,
    /// The step lies in the frame, and not in the padding after a row or a frame.
    Inside,
    /// `Column` is 0.
    OpensRow,
    /// The step is the last of its row, padding included.
    ClosesRow,
    /// `Row` is 0.
    InFirstRow,
    /// The step is the last of its task.
    ClosesTask,
}

/// An operation on two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// a + b
    Add,
    /// a − b
    Subtract,
    /// a · b
    Multiply,
    /// Bit by bit, in two's complement without end.
    And,
    /// As `And`.
    Or,
    /// As `And`.
    Xor,
    /// a · 2^b, for b from 0 to 63.
    ShiftLeft,
    /// ⌊a / 2^b⌋, for b from 0 to 63.
    ShiftRight,
    /// The lesser.
    Min,
    /// The greater.
    Max,
    /// 1 if a = b, else 0.
    Equal,
    /// 1 if a < b, else 0.
    Less,
}

/// An operation on two floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float {
    /// a + b
    Add,
    /// a · b, of unpacked operands.
    Multiply,
    /// a / b, of unpacked operands.
    Divide,
}

/// A float that is ready for a multiplier or a divider. From bit 0 it has a significand of 24 bits
/// whose top one is set unless it is zero, a signed exponent of 11 bits with a bias of 127, a sign,
/// a flag for infinity or NaN, and a flag for NaN.
pub const UNPACKED: Int = Int::unsigned(38);

impl Op {
    /// The nodes that it works on.
    pub fn operands(self) -> impl Iterator<Item = Node> {
        let mut operands = Vec::new();
        self.map(|operand| {
            operands.push(operand);
            operand
        });
        operands.into_iter()
    }

    /// The same operation on other nodes.
    pub fn map(self, mut f: impl FnMut(Node) -> Node) -> Self {
        match self {
            Self::Constant(_) | Self::Input(_) | Self::Feedback(_) => self,
            Self::Previous(a, steps) => Self::Previous(f(a), steps),
            Self::Above(value, column, write) => Self::Above(f(value), f(column), f(write)),
            Self::Wrap(a) => Self::Wrap(f(a)),
            Self::Within(a, range) => Self::Within(f(a), range),
            Self::Abs(a) => Self::Abs(f(a)),
            Self::Binary(binary, a, b) => Self::Binary(binary, f(a), f(b)),
            Self::Select(condition, a, b) => Self::Select(f(condition), f(a), f(b)),
            Self::Lookup(table, index) => Self::Lookup(table, f(index)),
            Self::Unpack(a) => Self::Unpack(f(a)),
            Self::Float(float, a, b) => Self::Float(float, f(a), f(b)),
        }
    }

    /// Whether it is work for a processor too, and not just a way to route bits in hardware.
    pub fn is_arithmetic(self) -> bool {
        use Binary::{And, Or, ShiftLeft, ShiftRight, Xor};
        match self {
            Self::Binary(binary, ..) => !matches!(binary, And | Or | Xor | ShiftLeft | ShiftRight),
            _ => matches!(self, Self::Abs(_) | Self::Lookup(..) | Self::Float(..)),
        }
    }

    /// A word for it in reports and in the names of wires.
    pub fn name(self) -> &'static str {
        match self {
            Self::Constant(_) => "constant",
            Self::Input(_) => "input",
            Self::Feedback(_) => "state",
            Self::Previous(..) => "previous",
            Self::Above(..) => "line buffer",
            Self::Wrap(_) | Self::Within(..) => "cast",
            Self::Abs(_) => "absolute value",
            Self::Binary(Binary::Add, ..) => "addition",
            Self::Binary(Binary::Subtract, ..) => "subtraction",
            Self::Binary(Binary::Multiply, ..) => "multiplication",
            Self::Binary(Binary::And | Binary::Or | Binary::Xor, ..) => "logic",
            Self::Binary(Binary::ShiftLeft | Binary::ShiftRight, ..) => "shift",
            Self::Binary(Binary::Min | Binary::Max | Binary::Equal | Binary::Less, ..) => {
                "comparison"
            }
            Self::Select(..) => "selection",
            Self::Lookup(..) => "table lookup",
            Self::Unpack(_) => "float normalisation",
            Self::Float(Float::Add, ..) => "float addition",
            Self::Float(Float::Multiply, ..) => "float multiplication",
            Self::Float(Float::Divide, ..) => "float division",
        }
    }
}

impl Binary {
    /// The result, exact in its low 128 bits.
    pub fn apply(self, a: i128, b: i128) -> i128 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a.wrapping_mul(b),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Equal => (a == b).into(),
            Self::Less => (a < b).into(),
        }
    }

    /// Holds the exact result of any operands from these ranges.
    pub fn range(self, a: Range, b: Range) -> Range {
        match self {
            Self::Multiply => a.corners(b, i128::saturating_mul),
            Self::And if a.low >= 0 || b.low >= 0 => {
                let bound = |range: Range| if range.low >= 0 { range.high } else { i128::MAX };
                Range { low: 0, high: bound(a).min(bound(b)) }
            }
            Self::And | Self::Or | Self::Xor => a.union(b).int().range(),
            Self::Equal if a.high < b.low || b.high < a.low => Range::only(0),
            Self::Equal => Int::BOOL.range(),
            _ => a.corners(b, |a, b| self.apply(a, b)),
        }
    }

    /// Whether the operands may be swapped.
    pub fn commutes(self) -> bool {
        !matches!(self, Self::Subtract | Self::ShiftLeft | Self::ShiftRight | Self::Less)
    }
}

impl Float {
    /// The bits of the result.
    pub fn apply(self, a: i128, b: i128) -> i128 {
        let result = match self {
            Self::Add => f32::from_bits(a as u32) + f32::from_bits(b as u32),
            Self::Multiply => repack(a) * repack(b),
            Self::Divide => repack(a) / repack(b),
        };
        if result.is_nan() { f32::NAN } else { result }.to_bits().into()
    }
}

/// From the bits of a float to the [`UNPACKED`] format.
pub(super) fn unpack(bits: i128) -> i128 {
    let x = f32::from_bits(bits as u32);
    let (significand, exponent) = crate::library::decompose(x);
    let flags = bits >> 31 | i128::from(!x.is_finite()) << 1 | i128::from(x.is_nan()) << 2;
    flags << 35 | i128::from((exponent + 127) & 0x7ff) << 24 | i128::from(significand)
}

fn repack(unpacked: i128) -> f32 {
    let exponent = Int::signed(11).wrap(unpacked >> 24) as i32;
    let magnitude = match unpacked >> 36 {
        0 => ((unpacked & 0xff_ffff) as f64 * 2_f64.powi(exponent - 150)) as f32,
        1 => f32::INFINITY,
        _ => f32::NAN,
    };
    if unpacked >> 35 & 1 == 1 { -magnitude } else { magnitude }
}
