//! Indexing, assignment to parts, and the iterators that a `for` may take.

use super::{Flow, Tracer, Value};
use crate::data::Scalar;
use crate::error::Problem;
use crate::graph::{Binary, Graph, Int, Node, Range};
use crate::syntax::Expr;

/// A table with more entries than this is a ROM. A shorter one is logic, which has no latency.
const LONGEST_LOGIC_TABLE: usize = 8;
/// A ROM has addresses of 16 bits.
const LONGEST_TABLE: usize = 1 << 16;

/// One step from a variable towards the part of it that is assigned.
enum Projection {
    Field(&'static str),
    Index(Node),
}

impl Tracer<'_> {
    pub(super) fn index(&mut self, array: &Value, index: Node) -> Flow {
        let (index, reach) = self.checked_index(index, array)?;
        let items: Vec<_> = array.items()[..=reach].iter().collect();
        if self.graph.as_constant(index).is_some() {
            return Ok(items[reach].clone());
        }
        if items.len() > LONGEST_TABLE {
            return self.fail(Problem::LongTable(LONGEST_TABLE));
        }
        self.spend(items.len())?;
        let graph = &mut *self.graph;
        Ok(Value::zip(&items, &mut |scalar, nodes| {
            let table: Option<Vec<_>> = nodes.iter().map(|&it| graph.as_constant(it)).collect();
            match table.filter(|table| table.len() > LONGEST_LOGIC_TABLE) {
                Some(table) => graph.lookup(table, index, scalar.int()),
                None => multiplexer(graph, nodes, index),
            }
        }))
    }

    pub(super) fn assign(&mut self, place: &Expr, value: Value) -> Flow<()> {
        let mut projections = Vec::new();
        let name = self.resolve(place, &mut projections)?;
        let whole = match self.slot(name)?.take() {
            Some(whole) => self.replace(whole, &projections, value)?,
            None => value,
        };
        *self.slot(name)? = Some(whole);
        Ok(())
    }

    /// The items that `operation` works on. A struct may have Rust's traits for it, but has none here.
    pub(super) fn items<'v>(&self, list: &'v Value, operation: &'static str) -> Flow<&'v [Value]> {
        match list {
            Value::List(items) => Ok(items),
            _ => self.fail(Problem::Unsupported(operation, list.kind())),
        }
    }

    /// The items of a range, whose bounds must be constants.
    pub(super) fn range(&mut self, start: &Value, end: &Value, inclusive: bool) -> Flow {
        let what = "each end of a range";
        let numbers = self.fixed(start, what)?..self.fixed(end, what)? + i128::from(inclusive);
        self.spend(numbers.size_hint().0)?;
        let (scalar, _) = start.scalar();
        Ok(Value::list(numbers.map(|number| Value::Scalar(scalar, self.graph.constant(number)))))
    }

    /// A method of an array, or of an iterator, which is a list of what it will give.
    pub(super) fn list_method(&mut self, name: &'static str, operands: &[Value]) -> Flow {
        let items = operands[0].items().iter().cloned();
        let mut count =
            |number: usize| Value::Scalar(Scalar::Index, self.graph.constant(number as u64));
        Ok(match (name, &operands[1..]) {
            ("len", []) => count(items.len()),
            ("into_iter", []) => Value::list(items),
            ("rev", []) => Value::list(items.rev()),
            ("enumerate", []) => {
                Value::list(items.enumerate().map(|(i, item)| Value::list([count(i), item])))
            }
            ("zip", [other]) => Value::list(
                items.zip(self.items(other, name)?).map(|(a, b)| Value::list([a, b.clone()])),
            ),
            ("step_by", [step]) => match self.fixed(step, "a range's step")? {
                0 => return self.fail(Problem::Unsupported(name, "a step of 0")),
                step => Value::list(items.step_by(step as usize)),
            },
            ("==", [other]) => {
                let mut all = self.graph.constant(1);
                for (a, b) in items.zip(other.items()) {
                    let same = self.apply(name, &[a, b.clone()])?.node();
                    all = self.graph.exact(Binary::And, all, same);
                }
                Value::flag(all)
            }
            _ => return self.fail(Problem::Unsupported(name, operands[0].kind())),
        })
    }

    /// The index as narrow as it can be, and its greatest value.
    fn checked_index(&mut self, index: Node, array: &Value) -> Flow<(Node, usize)> {
        let (range @ Range { high, .. }, length) =
            (self.range_here(index), self.items(array, "[]")?.len());
        if high >= length as i128 {
            return self.fail(Problem::IndexOutOfRange { highest: high, length });
        }
        Ok((self.graph.within(index, range), high as usize))
    }

    /// The variable that `place` is a part of.
    fn resolve(&mut self, place: &Expr, projections: &mut Vec<Projection>) -> Flow<&'static str> {
        match place {
            Expr::Variable(name) => Ok(name),
            Expr::At(_, inner) => self.resolve(inner, projections),
            Expr::Field(whole, field) => self
                .resolve(whole, projections)
                .inspect(|_| projections.push(Projection::Field(field))),
            Expr::Index(array, index) => {
                let name = self.resolve(array, projections)?;
                projections.push(Projection::Index(self.evaluate(index)?.node()));
                Ok(name)
            }
            _ => self.fail(Problem::Unsupported("=", "anything but a variable or a part of one")),
        }
    }

    /// `whole`, with `value` in the part that `projections` lead to.
    fn replace(&mut self, mut whole: Value, projections: &[Projection], value: Value) -> Flow {
        let [first, rest @ ..] = projections else { return Ok(value) };
        let candidates = match *first {
            Projection::Field(name) => vec![(whole.position_of(name), self.graph.constant(1))],
            Projection::Index(index) => {
                let (index, reach) = self.checked_index(index, &whole)?;
                let positions = self.graph.range(index).low as usize..=reach;
                positions.map(|i| (i, self.graph.with(Binary::Equal, index, i as u64))).collect()
            }
        };
        self.spend(candidates.len())?;
        for (position, is_chosen) in candidates {
            let part = whole.child_mut(position);
            let replaced = self.replace(part.clone(), rest, value.clone())?;
            *part = Value::select(self.graph, is_chosen, &replaced, part);
        }
        Ok(whole)
    }
}

/// A tree of selections, with one level for each bit of the index.
fn multiplexer(graph: &mut Graph, choices: &[Node], index: Node) -> Node {
    if let [only] = choices {
        return *only;
    }
    let bit = (choices.len() - 1).ilog2();
    let (lower, upper) = choices.split_at(1 << bit);
    let [lower, upper] = [lower, upper].map(|half| multiplexer(graph, half, index));
    let is_upper = graph.slice(index, bit, Int::BOOL);
    graph.select(is_upper, upper, lower)
}
