//! Identities that keep the graph small.

use super::Binary::*;
use super::{Binary, Graph, Node, Op, mask};

impl Graph {
    /// A simpler node with the value of `op`, if there is one.
    pub(super) fn simplify(&mut self, op: Op, width: u32) -> Option<Node> {
        match op {
            Op::Slice(a, _) | Op::Extend(a) | Op::ExtendSigned(a) | Op::Parity(a)
                if self.width(a) == width =>
            {
                Some(a)
            }
            Op::Not(a) => match self[a] {
                Op::Not(original) => Some(original),
                _ => None,
            },
            Op::Extend(a) | Op::ExtendSigned(a) => match (op, self[a]) {
                (_, inner @ Op::Extend(_)) | (Op::ExtendSigned(_), inner @ Op::ExtendSigned(_)) => {
                    Some(self.add(inner, width))
                }
                _ => None,
            },
            Op::Slice(a, offset) => self.simplify_slice(a, offset, width),
            Op::Binary(binary, a, b) => self.simplify_binary(binary, a, b, width),
            Op::Select(condition, a, b) => self.simplify_select(condition, a, b, width),
            _ => None,
        }
    }

    fn simplify_slice(&mut self, a: Node, offset: u32, width: u32) -> Option<Node> {
        let op = match self[a] {
            Op::Slice(whole, start) => Op::Slice(whole, start + offset),
            Op::Extend(narrow) | Op::ExtendSigned(narrow)
                if offset + width <= self.width(narrow) =>
            {
                Op::Slice(narrow, offset)
            }
            Op::Extend(narrow) if offset >= self.width(narrow) => Op::Constant(0),
            extension @ (Op::Extend(_) | Op::ExtendSigned(_)) if offset == 0 => extension,
            _ => return None,
        };
        Some(self.add(op, width))
    }

    fn simplify_binary(&mut self, binary: Binary, a: Node, b: Node, width: u32) -> Option<Node> {
        let commutes = matches!(binary, Add | Multiply | MultiplySigned | And | Or | Xor | Equal);
        if commutes && self.as_constant(a).is_some() {
            return Some(self.binary(binary, b, a));
        }
        let ones = mask(self.width(a));
        Some(match (binary, self.as_constant(b)) {
            (And | Or, _) if a == b => a,
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, Some(0)) => a,
            (Multiply | MultiplySigned, Some(1)) => a,
            (And | Multiply | MultiplySigned, Some(0)) => b,
            (And, Some(constant)) if constant == ones => a,
            (Or, Some(constant)) if constant == ones => b,
            (Less, Some(0)) => self.constant(0, 1),
            (LessSigned, Some(0)) => self.add(Op::Slice(a, self.width(a) - 1), 1),
            (Equal, Some(1)) if ones == 1 => a,
            (Equal, Some(0)) if ones == 1 => self.not(a),
            (ShiftLeft | ShiftRight, Some(distance)) if distance >= u64::from(width) => {
                self.constant(0, width)
            }
            (ShiftRight | ShiftRightSigned, Some(distance)) => {
                let distance = distance.min(u64::from(width) - 1) as u32;
                let kept = self.add(Op::Slice(a, distance), width - distance);
                let extend = if binary == ShiftRight { Op::Extend } else { Op::ExtendSigned };
                self.add(extend(kept), width)
            }
            _ => return None,
        })
    }

    fn simplify_select(&mut self, condition: Node, a: Node, b: Node, width: u32) -> Option<Node> {
        Some(match (self[condition], self[a], self[b]) {
            _ if a == b => a,
            (Op::Constant(1), ..) => a,
            (Op::Constant(_), ..) => b,
            (Op::Not(opposite), ..) => self.select(opposite, b, a),
            (_, Op::Select(inner, a, _), _) if inner == condition => self.select(condition, a, b),
            (_, _, Op::Select(inner, _, b)) if inner == condition => self.select(condition, a, b),
            _ if width > 1 => return None,
            (_, Op::Constant(1), _) => self.binary(Or, condition, b),
            (_, _, Op::Constant(0)) => self.binary(And, condition, a),
            (_, Op::Constant(_), _) => {
                let opposite = self.not(condition);
                self.binary(And, opposite, b)
            }
            (_, _, Op::Constant(_)) => {
                let opposite = self.not(condition);
                self.binary(Or, opposite, a)
            }
            _ => return None,
        })
    }
}
