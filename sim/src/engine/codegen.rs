//! Steps as one Cranelift function over the state.
//!
//! A value stays in a machine register only for a short while, and after that in a slot. That
//! keeps register allocation linear in the size of the design.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::FunctionBuilder;
use ferrogate_hdl::graph::{Graph, Node, Op};

use super::layout::{Layout, Slot};
use super::operations::{self, container, convert};
use super::schedule::{Effect, Step};

/// For how many steps a value is used without being loaded again.
const WINDOW: usize = 24;

/// Positions in the function, counted in steps.
#[derive(Clone, Copy, Default)]
struct Lifetime {
    last_use: usize,
    overwritten: Option<usize>,
}

struct Generator<'a, 'f> {
    builder: &'a mut FunctionBuilder<'f>,
    graph: &'a Graph,
    layout: &'a mut Layout,
    state: Value,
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
    let mut generator = Generator {
        state: builder.block_params(entry)[0],
        builder,
        graph,
        layout,
        position: 0,
        lifetimes: vec![Lifetime::default(); count],
        recent: vec![None; count],
        arrivals: Vec::new(),
        spilled: vec![None; count],
    };
    generator.measure(steps);
    generator.position = 0;
    generator.steps(steps);
    builder.ins().return_(&[]);
    builder.seal_all_blocks();
}

impl Generator<'_, '_> {
    fn measure(&mut self, steps: &[Step]) {
        for step in steps {
            self.position += 1;
            let mut used = |node: Node| self.lifetimes[node.index()].last_use = self.position;
            match step {
                Step::Compute(node) => self.graph[*node].operands().for_each(used),
                Step::Apply(effect) => {
                    effect.operands().for_each(used);
                    if let Effect::Load { q, .. } | Effect::Clear { q } = effect {
                        self.lifetimes[q.index()].overwritten.get_or_insert(self.position);
                    }
                }
                Step::When((condition, _), inner) => {
                    used(*condition);
                    self.measure(inner);
                }
            }
        }
    }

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
        let outside = self.arrivals.len();
        self.steps(steps);
        self.arrivals.drain(outside..).for_each(|node| self.recent[node.index()] = None);
        self.builder.ins().jump(after, &[]);
        self.builder.switch_to_block(after);
    }

    fn compute(&mut self, node: Node) {
        let Lifetime { last_use, overwritten } = self.lifetimes[node.index()];
        let value = match self.graph[node] {
            Op::Source(_) if overwritten.is_none_or(|position| position >= last_use) => return,
            Op::Source(_) => self.load(self.state, self.layout.sources[&node], node),
            Op::Read(memory, address) => {
                let (base, slot) = self.word(memory, address);
                self.load(base, slot, node)
            }
            op => {
                let operands: Vec<_> = op.operands().map(|operand| self.value(operand)).collect();
                operations::lower(self.builder, self.graph, node, &operands)
            }
        };
        self.remember(node, value);
        if last_use > self.position + WINDOW {
            let slot = self.layout.allocate(self.graph.width(node));
            self.store(self.state, slot, value);
            self.spilled[node.index()] = Some(slot);
        }
    }

    fn apply(&mut self, effect: Effect) {
        let (base, slot, value) = match effect {
            Effect::Load { q, d } => (self.state, self.layout.sources[&q], self.value(d)),
            Effect::Clear { q } => (self.state, self.layout.sources[&q], self.constant(q, 0)),
            Effect::Publish { slot, value } => (self.state, slot, self.value(value)),
            Effect::Write { memory, address, data } => {
                let (base, slot) = self.word(memory, address);
                (base, slot, self.value(data))
            }
        };
        self.store(base, slot, value);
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
        let slot = self.spilled[node.index()].unwrap_or_else(|| self.layout.sources[&node]);
        let value = self.load(self.state, slot, node);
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

    /// A base and a slot that together locate a word of a memory.
    fn word(&mut self, memory: usize, address: Node) -> (Value, Slot) {
        let first = self.layout.memories[memory];
        let (address, pointer) =
            (self.value(address), self.builder.func.dfg.value_type(self.state));
        let address = convert(self.builder, address, pointer);
        let offset = self.builder.ins().ishl_imm_u(address, i64::from(first.bytes.ilog2()));
        (self.builder.ins().iadd(self.state, offset), first)
    }

    fn load(&mut self, base: Value, slot: Slot, node: Node) -> Value {
        let value = self.builder.ins().load(stored(slot), ACCESS, base, slot.offset as i32);
        convert(self.builder, value, container(self.graph.width(node)))
    }

    fn store(&mut self, base: Value, slot: Slot, value: Value) {
        let value = convert(self.builder, value, stored(slot));
        self.builder.ins().store(ACCESS, value, base, slot.offset as i32);
    }
}

const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

fn stored(slot: Slot) -> Type {
    Type::int_with_byte_size(slot.bytes as u16).expect("a slot has 1, 2, 4 or 8 bytes")
}
