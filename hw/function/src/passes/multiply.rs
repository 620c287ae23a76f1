//! Makes each product into shifts, or into products that fit one DSP slice.

use crate::graph::Binary::*;
use crate::graph::{Graph, Int, Node, Op};

/// The signed operands of a DSP48E1.
const DSP_BITS: [u32; 2] = [25, 18];
/// A constant with more non-zero digits than this costs less as a DSP slice than as adders.
const MOST_DIGITS: usize = 2;

pub fn run(graph: &Graph) -> Graph {
    graph.rewrite(|new, node, moved| match graph.moved(node, moved) {
        Op::Binary(Multiply, a, b) => product(new, a, b, graph.int(node)),
        op => new.add(op, graph.int(node)),
    })
}

fn product(graph: &mut Graph, a: Node, b: Node, int: Int) -> Node {
    let mut factors = [a, b].map(|factor| graph.wrap(factor, graph.int(factor).at_most(int.bits)));
    factors.sort_by_key(|&factor| graph.int(factor).signed_bits());
    let [narrow, wide] = factors;
    for (factor, other) in [(narrow, wide), (wide, narrow)] {
        let digits = graph.as_constant(factor).map(|constant| signed_digits(constant, int.bits));
        if let Some(digits) = digits.filter(|digits| digits.len() <= MOST_DIGITS) {
            return digits.into_iter().rev().fold(graph.constant(0), |sum, (place, negative)| {
                let term = graph.shift_left(other, place, int);
                graph.binary(if negative { Subtract } else { Add }, sum, term, int)
            });
        }
    }
    if graph.int(narrow) == Int::BOOL {
        let product = graph.gate(narrow, wide);
        return graph.wrap(product, int);
    }
    let (split, other, bits) = match factors.map(|factor| graph.int(factor).signed_bits()) {
        [bits, _] if bits > DSP_BITS[1] => (narrow, wide, DSP_BITS[1] - 1),
        [_, bits] if bits > DSP_BITS[0] => (wide, narrow, DSP_BITS[0] - 1),
        _ => return graph.binary(Multiply, wide, narrow, int),
    };
    let low = graph.wrap(split, Int::unsigned(bits));
    let low = product(graph, other, low, int);
    let high = graph.with(ShiftRight, split, bits);
    let high = product(graph, other, high, int.at_most(int.bits - bits));
    let high = graph.shift_left(high, bits, int);
    graph.binary(Add, low, high, int)
}

/// The places below `bits` at which the non-adjacent form of `value` has a digit, and whether that
/// digit is −1. No other form has fewer.
fn signed_digits(mut value: i128, bits: u32) -> Vec<(u32, bool)> {
    let mut digits = Vec::new();
    for place in 0..bits {
        if value & 1 == 1 {
            let negative = value & 2 != 0;
            digits.push((place, negative));
            value += i128::from(negative);
        }
        value >>= 1;
    }
    digits
}
