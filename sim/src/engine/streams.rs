//! Finds the valid/ready pairs of a design by their names, reports them and checks them.

use std::cmp::Reverse;
use std::collections::HashSet;

use ferrogate_hdl::Direction;
use ferrogate_hdl::graph::Node;
use ferrogate_hdl::netlist::{Named, Netlist, Scope};

/// One stream in one cycle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StreamState {
    /// Such as `unit.queue.inlet` or `m_axi_mem0_aw`.
    pub path: String,
    /// A word is on offer.
    pub valid: bool,
    /// The receiver would take one.
    pub ready: bool,
    /// The name and value of each of the word's fields.
    pub data: Vec<(String, u64)>,
}

/// A sender did not keep a word on offer until it was taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cycle {cycle}: stream `{stream}` changed `{signal}` while its word was waiting")]
pub struct StreamViolation {
    /// The sender's port, or the receiver's if the sender has none.
    pub stream: String,
    /// `valid`, or a field of the word.
    pub signal: String,
    /// The engine's cycle in which it changed.
    pub cycle: u64,
}

/// Ports named `{prefix}valid` and `{prefix}ready`, and the others that go with `valid`.
struct Stream {
    path: String,
    scope: usize,
    sends: bool,
    valid: Node,
    ready: Node,
    data: Vec<(String, Node)>,
}

fn streams(netlist: &Netlist) -> impl Iterator<Item = Stream> {
    netlist.scopes.iter().enumerate().flat_map(|(index, scope)| {
        scope.signals.iter().filter_map(move |valid| stream(index, scope, valid))
    })
}

fn stream(index: usize, scope: &Scope, valid: &Named) -> Option<Stream> {
    let prefix = valid.name.strip_suffix("valid").filter(|prefix| !prefix.is_empty())?;
    let ports = scope.signals.iter().filter(|signal| signal.direction.is_some());
    let members = ports.filter_map(|port| Some((port.name.strip_prefix(prefix)?, port)));
    let (forward, backward): (Vec<_>, Vec<_>) =
        members.partition(|(_, port)| port.direction == valid.direction);
    let data = forward.into_iter().filter(|&(name, _)| name != "valid");
    Some(Stream {
        ready: backward.iter().find(|&&(name, _)| name == "ready")?.1.node,
        sends: valid.direction? == Direction::Output,
        path: scope.path_of(prefix.trim_end_matches('_')),
        scope: index,
        valid: valid.node,
        data: data.map(|(name, port)| (name.into(), port.node)).collect(),
    })
}

pub fn states(netlist: &Netlist, values: &[u64]) -> Vec<StreamState> {
    let mut seen = HashSet::new();
    let distinct = streams(netlist).filter(|stream| seen.insert((stream.valid, stream.ready)));
    let state = |Stream { path, valid, ready, data, .. }| StreamState {
        path,
        valid: values[valid.index()] == 1,
        ready: values[ready.index()] == 1,
        data: data.into_iter().map(|(name, node)| (name, values[node.index()])).collect(),
    };
    distinct.map(state).collect()
}

/// A stream at one of its ends.
struct Watch {
    stream: Stream,
    enable: Option<Node>,
    reset: Option<Node>,
    /// The word that was offered and not taken in the last enabled cycle.
    waiting: Option<Vec<u64>>,
}

impl Watch {
    fn new(netlist: &Netlist, stream: Stream) -> Self {
        // A block without a clock runs on that of the block around it.
        let clock = |part: &str| {
            let parent = |&scope: &usize| netlist.scopes[scope].parent;
            let scopes = std::iter::successors(Some(stream.scope), parent);
            let mut signals = scopes.flat_map(|scope| &netlist.scopes[scope].signals);
            signals.find(|signal| signal.name.ends_with(part)).map(|signal| signal.node)
        };
        Self { enable: clock("clock_enable"), reset: clock("clock_reset"), stream, waiting: None }
    }

    /// The signal that broke the rule in this cycle, if one did.
    fn sample(&mut self, values: &[u64]) -> Option<&str> {
        let is_set = |node: Node| values[node.index()] == 1;
        if self.reset.is_some_and(is_set) {
            self.waiting = None;
            return None;
        }
        if !self.enable.is_none_or(is_set) {
            return None;
        }
        let Stream { valid, ready, ref data, .. } = self.stream;
        let word = || data.iter().map(|(_, node)| values[node.index()]);
        let waiting = (is_set(valid) && !is_set(ready)).then(|| word().collect());
        let before = std::mem::replace(&mut self.waiting, waiting)?;
        if !is_set(valid) {
            return Some("valid");
        }
        word().zip(before).position(|(now, before)| now != before).map(|field| &*data[field].0)
    }
}

pub struct StreamChecker {
    watches: Vec<Watch>,
    /// The nodes that `sample` needs.
    pub cone: Vec<Node>,
    pub violation: Option<StreamViolation>,
}

impl StreamChecker {
    pub fn new(netlist: &Netlist) -> Self {
        let mut watches: Vec<_> = streams(netlist).map(|it| Watch::new(netlist, it)).collect();
        // The innermost sender is the one to blame, and only its clock tells when it is reset. A
        // receiver stands in where a kernel drives it with no port in between.
        watches.sort_by_key(|Watch { stream, .. }| Reverse((stream.sends, stream.scope)));
        let mut seen = HashSet::new();
        watches.retain(|Watch { stream, .. }| {
            seen.insert((stream.valid, stream.ready, stream.data.clone()))
        });
        let roots = watches.iter().flat_map(|Watch { stream, enable, reset, .. }| {
            let data = stream.data.iter().map(|&(_, node)| node);
            data.chain([stream.valid, stream.ready]).chain(*enable).chain(*reset)
        });
        Self { cone: netlist.graph.cone(roots), watches, violation: None }
    }

    pub fn sample(&mut self, cycle: u64, values: &[u64]) {
        for watch in &mut self.watches {
            if let Some(signal) = watch.sample(values).map(String::from) {
                let stream = watch.stream.path.clone();
                self.violation.get_or_insert(StreamViolation { stream, signal, cycle });
            }
        }
    }
}
