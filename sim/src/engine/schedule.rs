//! Orders a cycle's work so that registers update in place and disabled logic is skipped.
//!
//! Effects are grouped into nested regions by the terms of their enables. Each node is computed in
//! the innermost region that holds all of its users, just before the first of them.

use std::cmp::Reverse;
use std::collections::HashMap;

use ferrogate_hdl::graph::{Binary, Graph, Node, Op};
use ferrogate_hdl::netlist::{Netlist, Register};

use super::layout::Slot;

/// A one-bit node, and the value that it must have.
pub type Term = (Node, bool);

#[derive(Clone, Copy)]
pub enum Effect {
    Load { q: Node, d: Node },
    Clear { q: Node },
    Write { memory: usize, address: Node, data: Node },
    Publish { slot: Slot, value: Node },
}

impl Effect {
    pub fn operands(self) -> impl Iterator<Item = Node> {
        let operands = match self {
            Effect::Load { d: value, .. } | Effect::Publish { value, .. } => [Some(value), None],
            Effect::Clear { .. } => [None, None],
            Effect::Write { address, data, .. } => [Some(address), Some(data)],
        };
        operands.into_iter().flatten()
    }
}

pub enum Step {
    /// For a register, this is the last safe moment to copy its old value.
    Compute(Node),
    Apply(Effect),
    When(Term, Vec<Step>),
}

/// An effect on the state.
struct Update {
    effect: Effect,
    /// It happens if all of these hold.
    terms: Vec<Term>,
    /// The nodes that read what it overwrites.
    stale: Vec<Node>,
}

/// The steps that work out the outputs.
pub fn settle(graph: &Graph, outputs: &[(Slot, Node)]) -> Vec<Step> {
    let publish = |&(slot, value)| Update {
        effect: Effect::Publish { slot, value },
        terms: Vec::new(),
        stale: Vec::new(),
    };
    arrange(graph, &outputs.iter().map(publish).collect::<Vec<_>>(), &[])
}

/// The steps of one clock.
pub fn tick(netlist: &Netlist) -> Vec<Step> {
    let graph = &netlist.graph;
    let mut updates: Vec<_> = netlist.registers.iter().map(|r| load(graph, r)).collect();
    let mut reads = vec![Vec::new(); netlist.memories.len()];
    for node in graph.nodes() {
        if let Op::Read(memory, _) = graph[node] {
            reads[memory].push(node);
        }
    }
    for (memory, stale) in reads.into_iter().enumerate() {
        if let Some(port) = netlist.memories[memory].write {
            let effect = Effect::Write { memory, address: port.address, data: port.data };
            updates.push(Update { effect, terms: terms(graph, (port.enable, true)), stale });
        }
    }
    let never = |&(node, value): &Term| graph.as_constant(node) == Some((!value).into());
    updates.retain(|update| !update.terms.iter().any(never));

    // Resets come last, so that they win.
    let mut resets: Vec<_> =
        netlist.registers.iter().filter_map(|r| Some((r.reset?, r.q))).collect();
    resets.sort();
    let resets: Vec<_> = resets.chunk_by(|a, b| a.0 == b.0).collect();
    let conditions: Vec<_> = resets.iter().map(|group| group[0].0).collect();
    let mut steps = arrange(graph, &readers_first(graph, updates), &conditions);
    for group in resets {
        let clears = group.iter().map(|&(_, q)| Step::Apply(Effect::Clear { q }));
        steps.push(Step::When((group[0].0, true), clears.collect()));
    }
    steps
}

/// A register that selects its own value is not enabled.
fn load(graph: &Graph, &Register { q, mut d, enable, .. }: &Register) -> Update {
    let mut all = terms(graph, (enable, true));
    while let Op::Select(condition, then, otherwise) = graph[d]
        && (then == q || otherwise == q)
    {
        all.extend(terms(graph, (condition, otherwise == q)));
        d = if otherwise == q { then } else { otherwise };
    }
    Update { effect: Effect::Load { q, d }, terms: all, stale: vec![q] }
}

/// Terms that all hold exactly when `term` does.
fn terms(graph: &Graph, term @ (node, value): Term) -> Vec<Term> {
    match (graph[node], value) {
        (Op::Constant(constant), _) if constant == u64::from(value) => Vec::new(),
        (Op::Not(opposite), _) => terms(graph, (opposite, !value)),
        (Op::Binary(Binary::And, a, b), true) | (Op::Binary(Binary::Or, a, b), false) => {
            [terms(graph, (a, value)), terms(graph, (b, value))].concat()
        }
        _ => vec![term],
    }
}

/// Sorts updates against the flow of data, so that few old values need a copy.
fn readers_first(graph: &Graph, updates: Vec<Update>) -> Vec<Update> {
    #[derive(Clone, Copy)]
    enum Visit {
        Enter(Node),
        Leave(usize),
    }
    let stale = updates.iter().enumerate().flat_map(|(i, u)| u.stale.iter().map(move |&n| (n, i)));
    let mut writer: HashMap<_, _> = stale.collect();
    let mut stack: Vec<_> =
        updates.iter().flat_map(|update| &update.stale).rev().map(|&n| Visit::Enter(n)).collect();
    let mut seen = vec![false; graph.nodes().len()];
    let mut ranks = vec![0; updates.len()];
    let mut finished = 0;
    while let Some(visit) = stack.pop() {
        match visit {
            Visit::Enter(node) if !std::mem::replace(&mut seen[node.index()], true) => {
                stack.extend(graph[node].operands().map(Visit::Enter));
                if let Some(index) = writer.remove(&node) {
                    stack.push(Visit::Leave(index));
                    stack.extend(updates[index].effect.operands().map(Visit::Enter));
                }
            }
            Visit::Enter(_) => {}
            Visit::Leave(index) => {
                finished += 1;
                ranks[index] = finished;
            }
        }
    }
    let mut ranked: Vec<_> = ranks.into_iter().zip(updates).collect();
    ranked.sort_by_key(|&(rank, _)| Reverse(rank));
    ranked.into_iter().map(|(_, update)| update).collect()
}

enum Member {
    Update(usize),
    Region(Term, usize),
}

#[derive(Default)]
struct Region {
    /// Always has a lower number.
    parent: usize,
    members: Vec<Member>,
    steps: Vec<Step>,
}

struct Scheduler<'a> {
    graph: &'a Graph,
    updates: &'a [Update],
    regions: Vec<Region>,
    /// The region of each node that is needed and has no step yet.
    homes: Vec<Option<usize>>,
}

/// The steps for `updates`, after those that compute `first`.
fn arrange(graph: &Graph, updates: &[Update], first: &[Node]) -> Vec<Step> {
    let homes = vec![None; graph.nodes().len()];
    let mut scheduler = Scheduler { graph, updates, regions: vec![Region::default()], homes };
    first.iter().for_each(|&node| scheduler.need(node, 0));
    scheduler.group();
    for node in graph.nodes().rev() {
        if let Some(home) = scheduler.homes[node.index()] {
            graph[node].operands().for_each(|operand| scheduler.need(operand, home));
        }
    }
    first.iter().for_each(|&node| scheduler.compute(node));
    scheduler.emit(0)
}

impl Scheduler<'_> {
    /// Builds the regions, with the terms that most updates share outermost.
    fn group(&mut self) {
        let mut popularity = HashMap::<Term, usize>::new();
        for &term in self.updates.iter().flat_map(|update| &update.terms) {
            *popularity.entry(term).or_default() += 1;
        }
        let mut nested = HashMap::new();
        for (index, update) in self.updates.iter().enumerate() {
            let mut terms = update.terms.clone();
            terms.sort_by_key(|term| (Reverse(popularity[term]), *term));
            terms.dedup();
            let region = terms.into_iter().fold(0, |parent, term| {
                self.need(term.0, parent);
                *nested.entry((parent, term)).or_insert_with(|| {
                    let region = self.regions.len();
                    self.regions.push(Region { parent, ..Region::default() });
                    self.regions[parent].members.push(Member::Region(term, region));
                    region
                })
            });
            self.regions[region].members.push(Member::Update(index));
            for node in update.effect.operands().chain(update.stale.iter().copied()) {
                self.need(node, region);
            }
        }
    }

    fn need(&mut self, node: Node, mut region: usize) {
        let mut home = self.homes[node.index()].unwrap_or(region);
        while home != region {
            (home, region) = (home.min(region), self.regions[home.max(region)].parent);
        }
        self.homes[node.index()] = Some(home);
    }

    fn emit(&mut self, region: usize) -> Vec<Step> {
        for member in std::mem::take(&mut self.regions[region].members) {
            let step = match member {
                Member::Update(index) => {
                    let Update { effect, stale, .. } = &self.updates[index];
                    effect.operands().chain(stale.iter().copied()).for_each(|n| self.compute(n));
                    Step::Apply(*effect)
                }
                Member::Region(term, inner) => {
                    self.compute(term.0);
                    Step::When(term, self.emit(inner))
                }
            };
            self.regions[region].steps.push(step);
        }
        std::mem::take(&mut self.regions[region].steps)
    }

    /// A node's home is the region being emitted or one around it. An outer region gets the inner
    /// one's `When` only later, so the node lands before that.
    fn compute(&mut self, node: Node) {
        if let Some(home) = self.homes[node.index()].take() {
            self.graph[node].operands().for_each(|operand| self.compute(operand));
            if self.graph.as_constant(node).is_none() {
                self.regions[home].steps.push(Step::Compute(node));
            }
        }
    }
}
