//! The operators and methods of integers and flags.

use super::{Flow, Tracer, Value};
use crate::data::{Primitive, Scalar};
use crate::error::Problem;
use crate::graph::Binary::{self, *};
use crate::graph::{Graph, Int, Node, Op, Range};
use crate::library;

/// The operations whose low bits depend only on the low bits of their operands.
const MODULAR: [&str; 8] = ["+", "-", "*", "&", "|", "^", "!", "<<"];

impl Tracer<'_> {
    pub(super) fn integer(&mut self, method: &'static str, operands: &[Value]) -> Flow {
        let name = match method {
            "wrapping_add" => "+",
            "wrapping_sub" => "-",
            "wrapping_mul" => "*",
            "wrapping_div" => "/",
            "wrapping_rem" => "%",
            "wrapping_shl" => "<<",
            "wrapping_shr" => ">>",
            _ => method.trim_start_matches("wrapping_"),
        };
        let (scalar, a) = operands[0].scalar();
        if !MODULAR.contains(&name) {
            operands.iter().try_for_each(|operand| self.require_portable(operand))?;
        }
        let int = scalar.int();
        let unsigned = if int.signed { Scalar::Int(Int::unsigned(int.bits)) } else { scalar };
        let others: Vec<_> = operands[1..].iter().map(Value::node).collect();
        let graph = &mut *self.graph;
        let zero = graph.constant(0);
        let node = match (name, others.as_slice()) {
            ("==", &[b]) => return Ok(Value::flag(graph.exact(Equal, a, b))),
            ("<", &[b]) => return Ok(Value::flag(graph.exact(Less, a, b))),
            ("<=", &[b]) => {
                let greater = graph.exact(Less, b, a);
                return Ok(Value::flag(graph.not(greater)));
            }
            ("unsigned_abs", []) => {
                return Ok(Value::Scalar(unsigned, graph.add(Op::Abs(a), unsigned.int())));
            }
            ("abs_diff", &[b]) => {
                let (high, low) = (graph.exact(Max, a, b), graph.exact(Min, a, b));
                return Ok(Value::Scalar(
                    unsigned,
                    graph.binary(Subtract, high, low, unsigned.int()),
                ));
            }
            ("+", &[b]) => graph.binary(Add, a, b, int),
            ("-", &[b]) => graph.binary(Subtract, a, b, int),
            ("*", &[b]) => graph.binary(Multiply, a, b, int),
            ("&", &[b]) => graph.binary(And, a, b, int),
            ("|", &[b]) => graph.binary(Or, a, b, int),
            ("^", &[b]) => graph.binary(Xor, a, b, int),
            ("!", []) => graph.with(Xor, a, int.wrap(-1)),
            ("neg", []) => graph.binary(Subtract, zero, a, int),
            ("abs", []) => graph.add(Op::Abs(a), int),
            ("min", &[b]) => graph.exact(Min, a, b),
            ("max", &[b]) => graph.exact(Max, a, b),
            ("signum", []) => clamp(graph, a, Range { low: -1, high: 1 }),
            ("clamp", &[low, high]) if graph.range(low).high <= graph.range(high).low => {
                let raised = graph.exact(Max, a, low);
                graph.exact(Min, raised, high)
            }
            ("clamp", _) => return self.fail(Problem::CrossedBounds),
            ("<<" | ">>", &[by]) => {
                let by = graph.with(And, by, int.bits - 1);
                if scalar == Scalar::Index && graph.range(by).high >= 32 {
                    return self.fail(Problem::WideIndex);
                }
                graph.binary(if name == "<<" { ShiftLeft } else { ShiftRight }, a, by, int)
            }
            ("/", &[b]) => self.divide(a, b, int)?.0,
            ("%", &[b]) => self.divide(a, b, int)?.1,
            ("pow", _) => {
                let exponent = self.fixed(&operands[1], "the exponent")?;
                power(self.graph, a, exponent, int)
            }
            ("isqrt", []) if graph.range(a).low >= 0 => {
                let arguments =
                    [Value::Scalar(u64::SCALAR, a), self.literal(self.graph.int(a).bits)];
                self.library(library::ISQRT, &arguments)?.node()
            }
            ("isqrt", []) => {
                return self.fail(Problem::Unsupported(name, "an integer that can be negative"));
            }
            // The rest depend on the type's width.
            _ if scalar == Scalar::Index => {
                return self.fail(Problem::Unsupported(name, "a `usize`"));
            }
            ("saturating_add", &[b]) => self.saturate(Add, a, b, int)?,
            ("saturating_sub", &[b]) => self.saturate(Subtract, a, b, int)?,
            ("saturating_mul", &[b]) => self.saturate(Multiply, a, b, int)?,
            ("saturating_neg", []) => self.saturate(Subtract, zero, a, int)?,
            ("saturating_abs", []) => {
                let magnitude = graph.add(Op::Abs(a), unsigned.int());
                graph.with(Min, magnitude, int.range().high)
            }
            ("rotate_left", &[by]) => rotate(graph, a, by, [ShiftLeft, ShiftRight], int),
            ("rotate_right", &[by]) => rotate(graph, a, by, [ShiftRight, ShiftLeft], int),
            ("count_ones" | "leading_zeros", []) => {
                let word = Value::Scalar(u64::SCALAR, graph.wrap(a, unsigned.int()));
                let bits = self.literal(int.bits);
                return match name {
                    "count_ones" => self.library(library::COUNT_ONES, &[word]),
                    _ => self.library(library::LEADING_ZEROS, &[word, bits]),
                };
            }
            _ => return self.fail(Problem::Unsupported(method, operands[0].kind())),
        };
        Ok(Value::Scalar(scalar, node))
    }

    /// Refuses a `usize` that could be another number on the board than on a host.
    pub(super) fn require_portable(&self, value: &Value) -> Flow<()> {
        match value.scalar() {
            (Scalar::Index, node) if self.range_here(node).int().bits > 32 => {
                self.fail(Problem::WideIndex)
            }
            _ => Ok(()),
        }
    }

    fn saturate(&mut self, binary: Binary, a: Node, b: Node, int: Int) -> Flow<Node> {
        let graph = &mut *self.graph;
        if binary.range(graph.range(a), graph.range(b)).int().bits <= 64 {
            let exact = graph.exact(binary, a, b);
            return Ok(clamp(graph, exact, int.range()));
        }
        if binary == Multiply {
            return self.fail(Problem::Unsupported("saturating_mul", "a product of over 64 bits"));
        }
        // The result has wrapped if it lies on the wrong side of `a`.
        let wrapped = graph.binary(binary, a, b, int);
        let (toward, from) = if binary == Add { (wrapped, a) } else { (a, wrapped) };
        let (went_back, negative) = (graph.exact(Less, toward, from), graph.with(Less, b, 0));
        let overflows = graph.exact(Xor, went_back, negative);
        let falls = if binary == Add { negative } else { graph.not(negative) };
        let [least, greatest] = [int.range().low, int.range().high].map(|it| graph.constant(it));
        let limit = graph.select(falls, least, greatest);
        Ok(graph.select(overflows, limit, wrapped))
    }

    /// The quotient, rounded toward zero, and the remainder.
    fn divide(&mut self, a: Node, b: Node, int: Int) -> Flow<(Node, Node)> {
        let is_zero = self.graph.with(Equal, b, 0);
        if self.range_here(b).contains(Range::only(0)) && !self.is_clear(is_zero) {
            return self.fail(Problem::DivisionByZero);
        }
        let graph = &mut *self.graph;
        let [a_negative, b_negative] = [a, b].map(|it| graph.with(Less, it, 0));
        let [a, b] = [a, b].map(|it| graph.add(Op::Abs(it), Int::unsigned(64)));
        let (quotient, remainder) = divide_unsigned(graph, a, b);
        let signs_differ = graph.exact(Xor, a_negative, b_negative);
        let mut signed = |negative, magnitude| {
            let zero = graph.constant(0);
            let opposite = graph.binary(Subtract, zero, magnitude, int);
            let magnitude = graph.wrap(magnitude, int);
            graph.select(negative, opposite, magnitude)
        };
        Ok((signed(signs_differ, quotient), signed(a_negative, remainder)))
    }
}

fn clamp(graph: &mut Graph, a: Node, range: Range) -> Node {
    let raised = graph.with(Max, a, range.low);
    graph.with(Min, raised, range.high)
}

fn power(graph: &mut Graph, base: Node, exponent: i128, int: Int) -> Node {
    if exponent == 0 {
        return graph.constant(1);
    }
    let root = power(graph, base, exponent / 2, int);
    let square = graph.binary(Multiply, root, root, int);
    if exponent % 2 == 1 { graph.binary(Multiply, square, base, int) } else { square }
}

fn rotate(graph: &mut Graph, a: Node, by: Node, [there, back]: [Binary; 2], int: Int) -> Node {
    let (unsigned, distance) = (Int::unsigned(int.bits), Int::unsigned(int.bits.ilog2()));
    let (word, by, zero) = (graph.wrap(a, unsigned), graph.wrap(by, distance), graph.constant(0));
    let rest = graph.binary(Subtract, zero, by, distance);
    let [moved, around] =
        [(there, by), (back, rest)].map(|(way, by)| graph.binary(way, word, by, unsigned));
    graph.binary(Or, moved, around, int)
}

fn divide_unsigned(graph: &mut Graph, a: Node, b: Node) -> (Node, Node) {
    let (bits, word) = (graph.int(a).bits, Int::unsigned(64));
    let remainders = Range { low: 0, high: (graph.range(b).high - 1).max(0) };
    match graph.as_constant(b).map(|divisor| divisor as u64) {
        Some(divisor) if divisor.is_power_of_two() => {
            (graph.with(ShiftRight, a, divisor.ilog2()), graph.with(And, a, divisor - 1))
        }
        // Granlund and Montgomery: with the reciprocal rounded up at this precision, the error
        // never reaches the next integer.
        Some(divisor @ 1..) if bits < 32 && divisor < 1 << bits => {
            let precision = bits + divisor.ilog2() + 1;
            let scaled = graph.with(Multiply, a, (1_u64 << precision).div_ceil(divisor));
            let quotient = graph.with(ShiftRight, scaled, precision);
            let whole = graph.with(Multiply, quotient, divisor);
            let remainder = graph.binary(Subtract, a, whole, remainders.int());
            (quotient, graph.within(remainder, remainders))
        }
        // Long division.
        _ => {
            (0..bits).rev().fold((graph.constant(0), graph.constant(0)), |(quotient, rest), bit| {
                let append = |graph: &mut Graph, high, low| {
                    let shifted = graph.shift_left(high, 1, word);
                    graph.exact(Or, shifted, low)
                };
                let digit = graph.slice(a, bit, Int::BOOL);
                let minuend = append(graph, rest, digit);
                let short = graph.exact(Less, minuend, b);
                let difference = graph.binary(Subtract, minuend, b, graph.int(minuend));
                let rest = graph.select(short, minuend, difference);
                let high = remainders.high.min(graph.range(minuend).high);
                let fits = graph.not(short);
                (append(graph, quotient, fits), graph.within(rest, Range { low: 0, high }))
            })
        }
    }
}
