//! One kind of block after elaboration: its signals, its logic and its sub-blocks.

use std::ops::Range;

use crate::graph::{Graph, Node};

/// What a signal is to the module that lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Input,
    Output,
    Local,
    ChildInput,
    ChildOutput,
}

impl Role {
    pub fn is_port(self) -> bool {
        matches!(self, Role::Input | Role::Output)
    }

    pub fn is_driven_here(self) -> bool {
        !matches!(self, Role::Input | Role::ChildOutput)
    }
}

/// A word, flag or enum: a whole signal, or one leaf of a bundle.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Leaf {
    pub name: String,
    pub width: u32,
    pub role: Role,
    /// Its final value in the module's graph. Only a local, or an output of storage, has none.
    pub value: Option<Node>,
}

/// A sub-block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instance {
    pub name: String,
    pub module: usize,
    /// The parent's leaves that stand for this block's ports, in the same order.
    pub ports: Range<usize>,
}

/// The primitives of `storage.rs`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Storage {
    Register {
        resets: bool,
    },
    Delay {
        cycles: usize,
    },
    Ram {
        depth: usize,
    },
    LutRam {
        depth: usize,
    },
    /// Each word is the values of its leaves.
    Rom {
        words: Vec<Vec<u64>>,
    },
}

/// Blocks that elaborate to equal modules share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Module {
    /// Ports come first. A `Source` in the graph is an index into these.
    pub leaves: Vec<Leaf>,
    pub graph: Graph,
    pub instances: Vec<Instance>,
    pub storage: Option<Storage>,
}

impl Module {
    pub fn ports(&self) -> &[Leaf] {
        &self.leaves[..self.leaves.partition_point(|leaf| leaf.role.is_port())]
    }

    /// The leaves of a storage primitive's port.
    pub fn port(&self, name: &str) -> Range<usize> {
        let belongs = |leaf: &Leaf| {
            let field = leaf.name.strip_prefix(name);
            field.is_some_and(|field| field.is_empty() || field.starts_with('_'))
        };
        let start = self.leaves.iter().take_while(|leaf| !belongs(leaf)).count();
        start..start + self.leaves[start..].iter().take_while(|leaf| belongs(leaf)).count()
    }
}
