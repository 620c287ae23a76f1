//! Steps as one Cranelift function over the state.
//!
//! A value stays in a machine register only for a short while, and after that in a slot. That
//! keeps register allocation linear in the size of the design.

use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;
use ferrogate_hdl::graph::{Graph, Node, Op};

use super::access::{Address, Pointers};
use super::layout::{Layout, Slot};
use super::operations::{self, container};
use super::schedule::{Effect, Step};

/// For how many steps a value is used without being loaded again.
const WINDOW: usize = 64;

/// Positions in the function, counted in steps.
#[derive(Clone, Copy, Default)]
struct Lifetime {
    last_use: usize,
    overwritten: Option<usize>,
}

/// How a function's steps use each node.
struct Survey {
    position: usize,
    lifetimes: Vec<Lifetime>,
}

impl Survey {
    fn walk(&mut self, graph: &Graph, steps: &[Step]) {
        for step in steps {
            self.position += 1;
            let mut used = |node: Node| self.lifetimes[node.index()].last_use = self.position;
            match step {
                Step::Compute(node) => graph[*node].operands().for_each(used),
                Step::Apply(effect) => {
                    effect.operands().for_each(used);
                    if let Effect::Load { q, .. } | Effect::Clear { q } = effect {
                        self.lifetimes[q.index()].overwritten.get_or_insert(self.position);
                    }
                }
                Step::When((condition, _), inner) => {
                    used(*condition);
                    self.walk(graph, inner);
                }
            }
        }
    }
}

struct Generator<'a, 'f> {
    builder: &'a mut FunctionBuilder<'f>,
    graph: &'a Graph,
    layout: &'a mut Layout,
    pointers: Pointers,
    position: usize,
    lifetimes: Vec<Lifetime>,
    /// Each node's latest value and the position at which it arose.
    recent: Vec<Option<(Value, usize)>>,
    /// The nodes that entered `recent`, in order.
    arrivals: Vec<Node>,
    spilled: Vec<Option<Slot>>,
}

/// Fills a function whose one parameter is the address of the state.
pub fn generate(builder: &mut FunctionBuilder, graph: &Graph, layout: &mut Layout, steps: &[Step]) {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let count = graph.nodes().len();
    let lifetimes = vec![Lifetime::default(); count];
    let mut survey = Survey { position: 0, lifetimes };
    survey.walk(graph, steps);
    let mut generator = Generator {
        pointers: Pointers::new(builder.block_params(entry)[0]),
        builder,
        graph,
        layout,
        position: 0,
        lifetimes: survey.lifetimes,
        recent: vec![None; count],
        arrivals: Vec::new(),
        spilled: vec![None; count],
    };
    generator.steps(steps);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
}

impl Generator<'_, '_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            self.position += 1;
            match *step {
                Step::Compute(node) => self.compute(node),
                Step::Apply(effect) => self.apply(effect),
                Step::When((condition, wanted), ref inner) => self.when(condition, wanted, inner),
            }
        }
    }

    fn when(&mut self, condition: Node, wanted: bool, steps: &[Step]) {
        let (inside, after) = (self.builder.create_block(), self.builder.create_block());
        let (if_set, if_clear) = if wanted { (inside, after) } else { (after, inside) };
        let condition = self.value(condition);
        self.builder.ins().brif(condition, if_set, &[], if_clear, &[]);
        self.builder.switch_to_block(inside);
        let (outside, pointers) = (self.arrivals.len(), self.pointers);
        self.steps(steps);
        self.arrivals.drain(outside..).for_each(|node| self.recent[node.index()] = None);
        self.pointers = pointers;
        self.builder.ins().jump(after, &[]);
        self.builder.switch_to_block(after);
    }

    fn compute(&mut self, node: Node) {
        let Lifetime { last_use, overwritten } = self.lifetimes[node.index()];
        let kind = container(self.graph.width(node));
        let value = match self.graph[node] {
            Op::Source(_) if overwritten.is_none_or(|position| position >= last_use) => return,
            Op::Source(_) => self.source(node).load(self.builder, kind),
            Op::Read(memory, index) => self.word(memory, index).load(self.builder, kind),
            op => {
                let operands: Vec<_> = op.operands().map(|operand| self.value(operand)).collect();
                operations::lower(self.builder, self.graph, node, &operands)
            }
        };
        self.remember(node, value);
        if last_use > self.position + WINDOW {
            let slot = self.allocate(node);
            self.pointers.slot(slot).store(self.builder, value);
            self.spilled[node.index()] = Some(slot);
        }
    }

    fn apply(&mut self, effect: Effect) {
        let (value, address) = match effect {
            Effect::Load { q, d } => (self.value(d), self.source(q)),
            Effect::Clear { q } => (self.constant(q, 0), self.source(q)),
            Effect::Publish { slot, value } => (self.value(value), self.pointers.slot(slot)),
            Effect::Write { memory, address, data } => {
                (self.value(data), self.word(memory, address))
            }
        };
        address.store(self.builder, value);
    }

    fn value(&mut self, node: Node) -> Value {
        if let Some(constant) = self.graph.as_constant(node) {
            return self.constant(node, constant);
        }
        if let Some((value, since)) = self.recent[node.index()]
            && self.position <= since + WINDOW
        {
            return value;
        }
        let address = match self.spilled[node.index()] {
            Some(slot) => self.pointers.slot(slot),
            None => self.source(node),
        };
        let value = address.load(self.builder, container(self.graph.width(node)));
        self.remember(node, value);
        value
    }

    fn remember(&mut self, node: Node, value: Value) {
        self.recent[node.index()] = Some((value, self.position));
        self.arrivals.push(node);
    }

    fn constant(&mut self, like: Node, value: u64) -> Value {
        self.builder.ins().iconst(container(self.graph.width(like)), value as i64)
    }

    fn word(&mut self, memory: usize, index: Node) -> Address {
        let index = self.value(index);
        self.pointers.word(self.builder, self.layout.memories[memory], index)
    }

    /// Where an input or register lives.
    fn source(&mut self, node: Node) -> Address {
        let slot = self.layout.sources.get(&node).copied().unwrap_or_else(|| self.allocate(node));
        self.layout.sources.insert(node, slot);
        self.pointers.slot(slot)
    }

    fn allocate(&mut self, node: Node) -> Slot {
        let slot = self.layout.allocate(self.graph.width(node));
        self.pointers.follow(self.builder, slot);
        slot
    }
}
