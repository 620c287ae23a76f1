//! Reads a block's ports out of rust-hdl's own evaluation.

use rust_hdl::core::atom::Atom;

use super::shape::Shape;
use crate::prelude::{Block, probe::Probe};

/// What the ports of `block` hold now, in the order of [`Circuit::ports`](crate::Circuit::ports).
pub fn port_values(block: &(impl Block + ?Sized)) -> Vec<u64> {
    let mut sampler = Sampler::default();
    block.accept("top", &mut sampler);
    sampler.values
}

#[derive(Default)]
struct Sampler {
    depth: usize,
    values: Vec<u64>,
}

impl Probe for Sampler {
    fn visit_start_scope(&mut self, _: &str, _: &dyn Block) {
        self.depth += 1;
    }

    fn visit_atom(&mut self, _: &str, atom: &dyn Atom) {
        if self.depth == 1 && atom.kind().is_parameter() {
            self.values.extend(Shape::of(atom.descriptor()).iter().flat_map(|s| s.values(atom)));
        }
    }

    fn visit_end_scope(&mut self, _: &str, _: &dyn Block) {
        self.depth -= 1;
    }
}
