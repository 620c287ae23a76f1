//! Identities, applied as each node is added.

use super::Binary::*;
use super::{Binary, Dependence, Float, Graph, Int, Node, Op, Range};

impl Graph {
    /// A simpler node with the value of `op` wrapped to `int`, if there is one.
    pub(super) fn simplify(&mut self, op: Op, int: Int) -> Option<Node> {
        let same = match op {
            Op::Wrap(a) if int.range().contains(self.range(a)) => return Some(a),
            Op::Wrap(a) => match self[a] {
                Op::Wrap(inner) if self.int(a).bits >= int.bits => inner,
                _ => return None,
            },
            Op::Within(a, range) if range.contains(self.range(a)) => a,
            Op::Abs(a) if self.range(a).low >= 0 => a,
            Op::Previous(a, steps) if steps == 0 || self.dependence(a) < Dependence::Stream => a,
            Op::Binary(binary, a, b) => self.simplify_binary(binary, a, b, int)?,
            Op::Select(condition, a, b) => self.simplify_select(condition, a, b)?,
            Op::Float(float @ (Float::Add | Float::Multiply), a, b) if b < a => {
                self.add(Op::Float(float, b, a), int)
            }
            _ => return None,
        };
        Some(self.wrap(same, int))
    }

    fn simplify_binary(&mut self, binary: Binary, a: Node, b: Node, int: Int) -> Option<Node> {
        // A constant goes second, and other operands go in order, so that equal nodes look equal.
        let rank = |node| (self.as_constant(node).is_some(), node);
        if binary.commutes() && rank(b) < rank(a) {
            return Some(self.binary(binary, b, a, int));
        }
        let (left, right) = (self.range(a), self.range(b));
        let keeps_all = |mask: i128| {
            let ones = Range { low: 0, high: mask & !(mask + 1) };
            mask == -1 || mask >= 0 && ones.contains(left)
        };
        Some(match (binary, self.as_constant(b)) {
            (And | Or | Min | Max, _) if a == b => a,
            (Subtract | Xor | Less, _) if a == b => self.constant(0),
            (Equal, _) if a == b => self.constant(1),
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, Some(0)) => a,
            (Multiply, Some(1)) => a,
            (And, Some(mask)) if keeps_all(mask) => a,
            (Or, Some(1)) if self.int(a) == Int::BOOL => b,
            (Equal, Some(1)) if self.int(a) == Int::BOOL => a,
            (Equal, Some(0)) if self.int(a) == Int::BOOL => self.not(a),
            (Xor, Some(_)) => match self[a] {
                Op::Binary(Xor, original, same) if same == b && self.is_exact(a) => original,
                _ => return None,
            },
            (Min, _) if left.high <= right.low => a,
            (Min, _) if right.high <= left.low => b,
            (Max, _) if left.high <= right.low => b,
            (Max, _) if right.high <= left.low => a,
            _ => return None,
        })
    }

    fn simplify_select(&mut self, condition: Node, a: Node, b: Node) -> Option<Node> {
        let are_flags = self.int(a) == Int::BOOL && self.int(b) == Int::BOOL;
        Some(match (self[condition], self[a], self[b]) {
            _ if a == b => a,
            (Op::Constant(1), ..) => a,
            (Op::Constant(_), ..) => b,
            (Op::Binary(Xor, opposite, one), ..)
                if self.as_constant(one) == Some(1) && self.int(opposite) == Int::BOOL =>
            {
                self.select(opposite, b, a)
            }
            (_, Op::Constant(1), _) if are_flags => self.exact(Or, condition, b),
            (_, _, Op::Constant(0)) if are_flags => self.exact(And, condition, a),
            (_, Op::Constant(_), _) | (_, _, Op::Constant(_)) if are_flags => {
                let opposite = self.not(condition);
                match self.as_constant(a) {
                    Some(_) => self.exact(And, opposite, b),
                    None => self.exact(Or, opposite, a),
                }
            }
            _ => return self.accumulate(condition, a, b),
        })
    }

    /// Makes `if c { state + x } else { state }` into `state + if c { x } else { 0 }`, which takes
    /// the selection out of the loop and leaves a sum that can be balanced.
    fn accumulate(&mut self, condition: Node, sum: Node, state: Node) -> Option<Node> {
        let term = match self[sum] {
            Op::Binary(Add, a, b) if a == state => b,
            Op::Binary(Add, a, b) if b == state => a,
            _ => return None,
        };
        let loops = |node| self.dependence(node) == Dependence::Feedback;
        let int = self.int(sum);
        if !loops(state) || loops(condition) || !int.range().contains(self.range(state)) {
            return None;
        }
        let term = self.gate(condition, term);
        Some(self.binary(Add, state, term, int))
    }
}
