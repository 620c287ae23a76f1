//! Cuts each node to the low bits that its users need.
//!
//! Ranges narrow a graph from its inputs forwards. This works backwards: the low bits of a sum or a
//! product depend only on the low bits of its operands.

use crate::graph::Binary::*;
use crate::graph::{Graph, Node, Op};

/// A demand for a node's value, which no bit of it may change.
const ALL: u32 = u32::MAX;

pub fn run(graph: &Graph) -> Graph {
    let mut demand = vec![0; graph.size()];
    for root in graph.outputs.iter().chain(graph.loops.iter().map(|it| &it.next)) {
        demand[root.index()] = ALL;
    }
    for node in graph.live().into_iter().rev() {
        let bits = demand[node.index()].min(graph.int(node).bits);
        for (operand, bits) in demands(graph, graph[node], bits) {
            demand[operand.index()] = demand[operand.index()].max(bits);
        }
    }
    graph.rewrite(|new, node, moved| {
        let int = match graph[node] {
            // The stage and the float blocks have wires of a fixed width.
            Op::Input(_) | Op::Feedback(_) | Op::Unpack(_) | Op::Float(..) => graph.int(node),
            _ => graph.int(node).at_most(demand[node.index()]),
        };
        new.add(graph.moved(node, moved), int)
    })
}

/// What `op` needs of each operand, to give that many low `bits`.
fn demands(graph: &Graph, op: Op, bits: u32) -> Vec<(Node, u32)> {
    match op {
        Op::Wrap(a) | Op::Previous(a, _) => vec![(a, bits)],
        Op::Binary(Add | Subtract | Multiply | And | Or | Xor, a, b) => vec![(a, bits), (b, bits)],
        Op::Binary(ShiftLeft, a, by) => {
            vec![(a, bits.saturating_sub(graph.range(by).low as u32).max(1)), (by, ALL)]
        }
        Op::Binary(ShiftRight, a, by) => vec![(a, bits + graph.range(by).high as u32), (by, ALL)],
        Op::Select(condition, a, b) => vec![(condition, ALL), (a, bits), (b, bits)],
        _ => op.operands().map(|operand| (operand, ALL)).collect(),
    }
}
