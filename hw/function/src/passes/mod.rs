//! Rewrites of a whole graph. Each keeps the value of every output.

mod balance;
mod multiply;
mod narrow;

use crate::graph::Graph;

/// The graph that the scheduler takes, in which every product fits one DSP slice.
pub fn optimise(graph: &Graph) -> Graph {
    // Products are split once their widths are final, and their parts join the sums around them.
    narrow::run(&balance::run(&multiply::run(&narrow::run(graph))))
}
