//! Makes a chain of integer additions into a tree.
//!
//! Wrapping sums may be taken in any order. Terms that arrive first are added first, and a fold's
//! state is added last, so that its loop holds a single adder however many terms there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::graph::Binary::{Add, Subtract};
use crate::graph::{Dependence, Graph, Int, Node, Op};
use crate::timing::{PERIOD, Timing};

/// The order of the fields is the order in which terms are added.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    dependence: Dependence,
    arrival: u64,
    node: Node,
    negative: bool,
}

pub fn run(graph: &Graph) -> Graph {
    let live = graph.live();
    let mut uses = vec![0; graph.size()];
    let roots = graph.outputs.iter().copied().chain(graph.loops.iter().map(|it| it.next));
    for used in live.iter().flat_map(|&node| graph[node].operands()).chain(roots) {
        uses[used.index()] += 1;
    }

    // For each inner sum, the width of the sum that takes in its terms.
    let mut absorbed: Vec<Option<u32>> = vec![None; graph.size()];
    let is_sum = |node| matches!(graph[node], Op::Binary(Add | Subtract, ..));
    for &node in live.iter().rev().filter(|&&node| is_sum(node)) {
        let bits = absorbed[node.index()].unwrap_or(graph.int(node).bits);
        for inner in graph[node].operands().filter(|&it| is_sum(it) && uses[it.index()] == 1) {
            let wraps_no_sooner = graph.is_exact(inner) || graph.int(inner).bits >= bits;
            absorbed[inner.index()] = wraps_no_sooner.then_some(bits);
        }
    }

    let mut arrivals = vec![0; graph.size()];
    graph.rewrite(|new, node, moved| {
        if !is_sum(node) || absorbed[node.index()].is_some() {
            let operands = graph[node].operands().map(|operand| arrivals[operand.index()]);
            arrivals[node.index()] = arrival(graph, node, operands.max().unwrap_or(0));
            return new.add(graph.moved(node, moved), graph.int(node));
        }
        let (mut pending, mut terms) = (vec![(node, false)], BinaryHeap::new());
        while let Some((part, negative)) = pending.pop() {
            match graph[part] {
                Op::Binary(binary, a, b) if part == node || absorbed[part.index()].is_some() => {
                    pending.extend([(a, negative), (b, negative != (binary == Subtract))]);
                }
                _ => {
                    let (dependence, arrival) = (graph.dependence(part), arrivals[part.index()]);
                    let node = moved[part.index()];
                    terms.push(Reverse(Term { dependence, arrival, node, negative }));
                }
            }
        }
        let sum = tree(new, terms, graph.int(node));
        arrivals[node.index()] = sum.arrival;
        sum.node
    })
}

/// About when a node has its result, in picoseconds, if its last operand comes at `operands`.
fn arrival(graph: &Graph, node: Node, operands: u64) -> u64 {
    let Timing { setup, latency, output } = Timing::of(graph, node);
    match graph[node] {
        Op::Previous(_, steps) => operands.saturating_sub((steps * PERIOD).into()),
        _ => operands + u64::from(setup + latency * PERIOD + output),
    }
}

/// The sum of two or more terms, of which at least one is not negative.
fn tree(graph: &mut Graph, mut terms: BinaryHeap<Reverse<Term>>, int: Int) -> Term {
    loop {
        let Reverse(a) = terms.pop().expect("a sum has terms");
        let Some(Reverse(b)) = terms.pop() else { return a };
        let node = match (a.negative, b.negative) {
            (false, true) => graph.binary(Subtract, a.node, b.node, int),
            (true, false) => graph.binary(Subtract, b.node, a.node, int),
            _ => graph.binary(Add, a.node, b.node, int),
        };
        let (arrival, negative) =
            (arrival(graph, node, a.arrival.max(b.arrival)), a.negative && b.negative);
        terms.push(Reverse(Term { dependence: b.dependence, arrival, node, negative }));
    }
}
