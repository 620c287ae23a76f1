//! What each signal holds at one point of a kernel, and the rules for reading and writing it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::expression::Value;
use super::shape::Shape;
use super::{Parameter, path};
use crate::error::Problem;
use crate::graph::{Node, Op};
use crate::module::{Leaf, Module, Role};

/// What the statements so far have assigned to a leaf.
#[derive(Clone, Copy, PartialEq)]
pub enum Assigned {
    Never,
    Sometimes,
    Always(Node),
}

/// A signal, or a field of one.
#[derive(Clone)]
pub struct Place {
    pub shape: Shape,
    pub leaves: Range<usize>,
}

impl Place {
    pub fn field(&self, wanted: impl Fn(&str, u32) -> bool) -> Option<Place> {
        let (shape, Range { start, end }) = self.shape.field(wanted)?;
        Some(Place { shape, leaves: self.leaves.start + start..self.leaves.start + end })
    }

    fn descend<'a>(self, mut fields: impl Iterator<Item = &'a str>) -> Option<Place> {
        fields.try_fold(self, |place, field| place.field(|name, _| name == field))
    }
}

/// Runs a kernel once, on nodes in place of values.
pub struct Kernel<'a> {
    pub module: Module,
    /// One entry per leaf.
    pub assigned: Vec<Assigned>,
    pub loop_variables: Vec<(String, i128)>,
    /// The leaves that a link or join drives in the current branch.
    pub linked: HashSet<usize>,
    signals: HashMap<String, Place>,
    parameters: &'a [Parameter],
}

impl<'a> Kernel<'a> {
    pub fn new(parameters: &'a [Parameter]) -> Self {
        Self {
            module: Module::default(),
            assigned: Vec::new(),
            loop_variables: Vec::new(),
            linked: HashSet::new(),
            signals: HashMap::new(),
            parameters,
        }
    }

    pub fn declare(&mut self, path: String, shape: &Shape, role: Role) {
        let Module { leaves, graph, .. } = &mut self.module;
        let first = leaves.len();
        for (name, width) in shape.leaves(path::flattened(&path)) {
            let value =
                (!role.is_driven_here()).then(|| graph.add(Op::Source(leaves.len()), width));
            self.assigned.push(value.map_or(Assigned::Never, Assigned::Always));
            leaves.push(Leaf { name, width, role, value });
        }
        self.signals.insert(path, Place { shape: shape.clone(), leaves: first..leaves.len() });
    }

    /// The module, once every statement has run.
    pub fn finish(mut self) -> Result<Module, Problem> {
        for (leaf, assigned) in self.module.leaves.iter_mut().zip(self.assigned) {
            match assigned {
                Assigned::Always(node) => leaf.value = Some(node),
                // Every read of a local has been checked, so its last value does not matter.
                _ if leaf.role == Role::Local => {}
                Assigned::Sometimes => return Err(Problem::Latch(leaf.name.clone())),
                Assigned::Never => return Err(Problem::Undriven(leaf.name.clone())),
            }
        }
        Ok(self.module)
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.signals.contains_key(name) || self.parameters.iter().any(|p| p.path == name)
    }

    /// The signal or field that `text` names.
    pub fn place(&self, text: &str) -> Result<Place, Problem> {
        let path = self.resolve(text)?;
        self.find_signal(&path).ok_or_else(|| Problem::UnknownName(path::dotted(&path)))
    }

    /// The value of whatever `text` names.
    pub fn lookup(&mut self, text: &str) -> Result<Value, Problem> {
        let path = self.resolve(text)?;
        if let Some(value) = self.integer(&path) {
            return Ok(Value::Integer(value));
        }
        if let Some(place) = self.find_signal(&path) {
            return self.read(place);
        }
        Ok(self.find_parameter(&path).unwrap_or(Value::Variant(path)))
    }

    pub fn read(&self, place: Place) -> Result<Value, Problem> {
        let nodes = place.leaves.map(|index| {
            let Leaf { name, role, .. } = &self.module.leaves[index];
            match self.assigned[index] {
                _ if *role == Role::ChildInput => Err(Problem::ReadsChildInput(name.clone())),
                Assigned::Always(node) => Ok(node),
                Assigned::Sometimes => Err(Problem::Latch(name.clone())),
                Assigned::Never => Err(Problem::ReadBeforeWrite(name.clone())),
            }
        });
        Ok(Value::Wires(place.shape, nodes.collect::<Result<_, _>>()?))
    }

    pub fn write(&mut self, place: Place, value: Value) -> Result<(), Problem> {
        let leaf = &self.module.leaves[place.leaves.start];
        if !leaf.role.is_driven_here() {
            return Err(Problem::NotWritable(leaf.name.clone()));
        }
        let nodes = self.coerce(value, &place.shape).map_err(|cause| self.blame(&place, cause))?;
        for (index, node) in place.leaves.zip(nodes) {
            self.assigned[index] = Assigned::Always(node);
        }
        Ok(())
    }

    /// Adds the signal being assigned to a problem that names none.
    pub fn blame(&self, target: &Place, problem: Problem) -> Problem {
        use Problem::*;
        match problem {
            Latch(_) | ReadBeforeWrite(_) | ReadsChildInput(_) | UnknownName(_) => problem,
            _ => Assigning(self.module.leaves[target.leaves.start].name.clone(), problem.into()),
        }
    }

    fn resolve(&self, text: &str) -> Result<String, Problem> {
        path::resolve(text, &|name| self.integer(name))
    }

    /// A loop variable, a `const` that `#[hdl_gen]` has made one, or the length of a `Vec` or array.
    fn integer(&self, name: &str) -> Option<i128> {
        if let Some(list) = name.strip_suffix("$len()") {
            let paths = self.signals.keys().chain(self.parameters.iter().map(|p| &p.path));
            let members = paths.filter_map(|path| path.strip_prefix(list)?.strip_prefix('$'));
            let indices = members.filter_map(|rest| rest.split('$').next()?.parse::<i128>().ok());
            return indices.max().map(|last| last + 1);
        }
        let is_named =
            |variable: &str| variable.strip_prefix("_const_").unwrap_or(variable) == name;
        self.loop_variables
            .iter()
            .rfind(|(variable, _)| is_named(variable))
            .map(|&(_, value)| value)
    }

    fn find_signal(&self, path: &str) -> Option<Place> {
        splits(path).find_map(|(signal, fields)| self.signals.get(signal)?.clone().descend(fields))
    }

    fn find_parameter(&mut self, path: &str) -> Option<Value> {
        let (parameter, place) = splits(path).find_map(|(name, fields)| {
            let parameter = self.parameters.iter().find(|parameter| parameter.path == name)?;
            let whole = Place { shape: parameter.shape.clone(), leaves: 0..parameter.values.len() };
            Some((parameter, whole.descend(fields)?))
        })?;
        let leaves = parameter.values[place.leaves].iter().zip(place.shape.leaves(String::new()));
        let nodes = leaves.map(|(&value, (_, width))| self.module.graph.constant(value, width));
        Some(Value::Wires(place.shape, nodes.collect()))
    }
}

/// The ways to read `path` as a signal, then `next` or `val()`, then fields.
fn splits(path: &str) -> impl Iterator<Item = (&str, impl Iterator<Item = &str>)> {
    let accessors = path.match_indices("$next").chain(path.match_indices("$val()"));
    let accessed = accessors.filter_map(|(at, accessor)| {
        let fields = &path[at + accessor.len()..];
        (fields.is_empty() || fields.starts_with('$')).then_some((&path[..at], fields))
    });
    [(path, "")].into_iter().chain(accessed).map(|(name, fields)| (name, fields.split('$').skip(1)))
}
