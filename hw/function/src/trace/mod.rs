//! From syntax to a graph, by running a function on nodes in place of numbers.
//!
//! Calls are inlined and loops unrolled. Where a condition is not constant, both ways are taken,
//! and each variable becomes a selection between its two values.

mod arrays;
mod control;
mod integers;
mod operations;
mod value;

use std::collections::HashMap;
use std::rc::Rc;

use self::control::{Frame, Path};
pub use self::value::Value;
use crate::data::Constant;
use crate::error::{Error, Problem};
use crate::graph::{Graph, Node};
use crate::library;
use crate::syntax::{Expr, Source};

/// The most expressions and nodes that one call may unroll to.
const MOST_OPERATIONS: usize = 1 << 20;
const MOST_NESTED_CALLS: usize = 64;

/// Why an expression has no value.
enum Stop {
    /// Every way through it ends in `return`, `break` or `continue`.
    Jumped,
    Failed(Error),
}

type Flow<T = Value> = Result<T, Stop>;

/// Adds the nodes of one call of `source` to `graph`, and gives its result.
pub fn call(
    graph: &mut Graph,
    source: &'static Source,
    arguments: Vec<Value>,
) -> Result<Value, Error> {
    graph.cursor = source.location;
    let (path, first_node) = (Path::always(graph), graph.size());
    let mut tracer =
        Tracer { graph, path, frames: Vec::new(), constants: HashMap::new(), steps: 0, first_node };
    tracer.call(source, arguments).map_err(|stop| match stop {
        Stop::Failed(error) => error,
        Stop::Jumped => unreachable!("no jump leaves a function"),
    })
}

struct Tracer<'a> {
    graph: &'a mut Graph,
    path: Path,
    /// The calls under way, the outermost first.
    frames: Vec<Frame>,
    constants: HashMap<*const Source, Rc<[Value]>>,
    steps: usize,
    first_node: usize,
}

impl Tracer<'_> {
    fn fail<T>(&self, problem: Problem) -> Flow<T> {
        Err(Stop::Failed(Error { location: self.graph.cursor, problem }))
    }

    /// Counts `steps` of unrolling against the limit.
    fn spend(&mut self, steps: usize) -> Flow<()> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps.max(self.graph.size() - self.first_node) > MOST_OPERATIONS {
            return self.fail(Problem::TooLarge(MOST_OPERATIONS));
        }
        Ok(())
    }

    fn evaluate(&mut self, expr: &Expr) -> Flow {
        self.spend(1)?;
        match expr {
            Expr::Constant(position) => Ok(self.frame().constants[*position].clone()),
            Expr::Variable(name) => self.variable(name).cloned(),
            // What the library does is ascribed to the line that called it.
            Expr::At(location, inner) if location.file == library::SQRT.source.location.file => {
                self.evaluate(inner)
            }
            Expr::At(location, inner) => {
                let outer = std::mem::replace(&mut self.graph.cursor, *location);
                let value = self.evaluate(inner);
                self.graph.cursor = outer;
                value
            }
            Expr::Apply(name, operands) => {
                let operands = self.evaluate_all(operands)?;
                self.apply(name, &operands)
            }
            Expr::Cast(value, to) => {
                let value = self.evaluate(value)?;
                self.cast(&value, *to)
            }
            Expr::Call(source, arguments) => {
                let arguments = self.evaluate_all(arguments)?;
                self.call(source(), arguments)
            }
            Expr::List(items) => self.evaluate_all(items).map(Value::list),
            Expr::Repeat(item, length) => {
                let (item, length) = (self.evaluate(item)?, self.evaluate(length)?);
                let length = self.fixed(&length, "the length")? as usize;
                self.spend(length)?;
                Ok(Value::list(vec![item; length]))
            }
            Expr::Record(fields, rest) => self.record(fields, *rest),
            Expr::Field(whole, name) => Ok(self.evaluate(whole)?.field(name).clone()),
            Expr::Index(array, index) => {
                let (array, index) = (self.evaluate(array)?, self.evaluate(index)?);
                self.index(&array, index.node())
            }
            Expr::Block(statements) => self.scoped(|tracer| {
                statements.iter().try_fold(Value::unit(), |_, statement| tracer.evaluate(statement))
            }),
            Expr::Let(pattern, value) => {
                let value = self.evaluate(value)?;
                self.bind(pattern, &value).map(|_| Value::unit())
            }
            Expr::Declare(name) => Ok(self.declare(name)),
            Expr::Assign(place, value) => {
                let value = self.evaluate(value)?;
                self.assign(place, value).map(|()| Value::unit())
            }
            Expr::If(condition, then, otherwise) => {
                let condition = self.evaluate(condition)?.node();
                self.branch(condition, |it| it.evaluate(then), |it| it.evaluate(otherwise))
            }
            Expr::Match(subject, arms) => {
                let subject = self.evaluate(subject)?;
                self.arms(&subject, arms)
            }
            Expr::For(pattern, items, body) => {
                let items = self.evaluate(items)?;
                self.unroll(pattern, self.items(&items, "for")?, body)
            }
            Expr::Return(value) => {
                let value = self.evaluate(value)?;
                self.jump(value, |frame| &mut frame.returns)
            }
            Expr::Break => self.jump(Value::unit(), |frame| &mut frame.breaks),
            Expr::Continue => self.jump(Value::unit(), |frame| &mut frame.continues),
        }
    }

    fn evaluate_all(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    fn record(&mut self, fields: &[(&'static str, Expr)], rest: Option<&Expr>) -> Flow {
        let fields = fields.iter().map(|(name, field)| Ok((*name, self.evaluate(field)?)));
        let fields = fields.collect::<Flow<Vec<_>>>()?;
        let Some(rest) = rest else { return Ok(Value::Record(fields)) };
        let mut record = self.evaluate(rest)?;
        for (name, field) in fields {
            *record.child_mut(record.position_of(name)) = field;
        }
        Ok(record)
    }

    /// The number in `value`, which the user knows as `what`.
    fn fixed(&self, value: &Value, what: &'static str) -> Flow<i128> {
        self.graph
            .as_constant(value.node())
            .map_or_else(|| self.fail(Problem::NotConstant(what)), Ok)
    }

    fn constants_of(&mut self, source: &'static Source) -> Rc<[Value]> {
        let graph = &mut *self.graph;
        let build = |Constant { ty, leaves }| {
            let mut leaves = leaves.into_iter();
            Value::build(&ty, &mut |scalar| -> Node {
                graph.constant(scalar.int().wrap(leaves.next().unwrap_or_default().into()))
            })
        };
        let cached = self.constants.entry(source);
        cached.or_insert_with(|| (source.constants)().into_iter().map(build).collect()).clone()
    }
}
