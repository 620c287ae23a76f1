//! Variables, and the control flow that hardware turns into selections.

use std::mem;
use std::rc::Rc;

use super::{Flow, MOST_NESTED_CALLS, Stop, Tracer, Value};
use crate::error::Problem;
use crate::graph::Binary::{And, Equal, Less, Or, Xor};
use crate::graph::{Graph, Int, Node, Op, Range};
use crate::syntax::{Arm, Expr, Pattern, Source};

/// One way through a function, up to some point.
#[derive(Clone)]
pub struct Path {
    /// Set in the steps that come this way, given that they call the function.
    taken: Node,
    /// Flags whose value is known on this way.
    known: Vec<(Node, bool)>,
    /// Those in scope, the latest last.
    variables: Vec<(&'static str, Option<Value>)>,
}

impl Path {
    pub fn always(graph: &mut Graph) -> Self {
        Self { taken: graph.constant(1), known: Vec::new(), variables: Vec::new() }
    }
}

/// A path that has come to the end of a construct, with the construct's value.
type Exit = (Path, Value);

/// One call. The jumps wait here until the tracer reaches their target.
pub struct Frame {
    pub constants: Rc<[Value]>,
    pub returns: Vec<Exit>,
    pub breaks: Vec<Exit>,
    pub continues: Vec<Exit>,
}

impl Tracer<'_> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("expressions are evaluated within a call")
    }

    pub(super) fn call(&mut self, source: &'static Source, arguments: Vec<Value>) -> Flow {
        if self.frames.len() == MOST_NESTED_CALLS {
            return self.fail(Problem::Recursion(source.name));
        }
        let constants = self.constants_of(source);
        self.frames.push(Frame { constants, returns: vec![], breaks: vec![], continues: vec![] });
        let callee = Path { known: self.path.known.clone(), ..Path::always(self.graph) };
        let caller = mem::replace(&mut self.path, callee);
        let result = self.catch(
            |frame| &mut frame.returns,
            |tracer| {
                for (pattern, argument) in source.arguments.iter().zip(&arguments) {
                    tracer.bind(pattern, argument)?;
                }
                tracer.evaluate(&source.body)
            },
        );
        self.frames.pop();
        self.path = caller;
        result
    }

    pub(super) fn unroll(&mut self, pattern: &Pattern, items: &[Value], body: &Expr) -> Flow {
        let pass = |tracer: &mut Self, item| {
            tracer.bind(pattern, item)?;
            tracer.evaluate(body)
        };
        self.catch(
            |frame| &mut frame.breaks,
            |tracer| {
                items.iter().try_fold(Value::unit(), |_, item| {
                    tracer.catch(|frame| &mut frame.continues, |tracer| pass(tracer, item))
                })
            },
        )
    }

    pub(super) fn jump(&mut self, value: Value, list: fn(&mut Frame) -> &mut Vec<Exit>) -> Flow {
        let exit = (self.path.clone(), value);
        list(self.frame()).push(exit);
        Err(Stop::Jumped)
    }

    /// Runs `body` in a scope, and joins the path through it with those that jump to its end.
    fn catch(
        &mut self,
        list: fn(&mut Frame) -> &mut Vec<Exit>,
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let (outer, scope) = (mem::take(list(self.frame())), self.path.variables.len());
        let through = self.exit_of(body)?;
        let mut exits = mem::replace(list(self.frame()), outer);
        exits.extend(through);
        exits.iter_mut().for_each(|(path, _)| path.variables.truncate(scope));
        let joined =
            exits.into_iter().rev().reduce(|later, exit| self.join(exit.0.taken, exit, later));
        self.resume(joined)
    }

    pub(super) fn branch(
        &mut self,
        condition: Node,
        then: impl FnOnce(&mut Self) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        if let Some(fixed) = self.graph.as_constant(condition) {
            return if fixed == 1 { then(self) } else { otherwise(self) };
        }
        let before = self.path.clone();
        let taken_if_set = self.assume(condition, true);
        let then = self.exit_of(then)?;
        self.path = before.clone();
        let taken_if_clear = self.assume(condition, false);
        let joined = match (then, self.exit_of(otherwise)?) {
            (Some(a), Some(b)) => {
                let nothing_jumped = (a.0.taken, b.0.taken) == (taken_if_set, taken_if_clear);
                let (path, value) = self.join(condition, a, b);
                let taken = if nothing_jumped { before.taken } else { path.taken };
                Some((Path { taken, ..path }, value))
            }
            (a, b) => a.or(b),
        };
        self.resume(joined)
    }

    pub(super) fn arms(&mut self, subject: &Value, arms: &[Arm]) -> Flow {
        let [arm, rest @ ..] = arms else { return Err(Stop::Jumped) };
        let bound = |tracer: &mut Self, expr| {
            tracer.scoped(|it| it.bind(&arm.pattern, subject).and_then(|_| it.evaluate(expr)))
        };
        // rustc has checked that the arms are exhaustive, so the last needs no test.
        if rest.is_empty() {
            return bound(self, &arm.body);
        }
        let mut chosen = self.scoped(|it| it.bind(&arm.pattern, subject))?;
        if let Some(guard) = &arm.guard {
            let no = Value::flag(self.graph.constant(0));
            chosen = self.branch(chosen, |it| bound(it, guard), |_| Ok(no))?.node();
        }
        self.branch(chosen, |it| bound(it, &arm.body), |it| it.arms(subject, rest))
    }

    /// Declares the variables of `pattern`, and gives the flag that says whether it matches.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: &Value) -> Flow<Node> {
        let (combine, flags): (_, Flow<Vec<_>>) = match pattern {
            Pattern::Any => (And, Ok(Vec::new())),
            Pattern::Bind(name, inner) => {
                self.path.variables.push((name, Some(value.clone())));
                return self.bind(inner, value);
            }
            Pattern::Compare(tests) => {
                let test = |(operator, bound): &(&'static str, Expr)| {
                    let bound = self.evaluate(bound)?;
                    Ok(self.apply(operator, &[value.clone(), bound])?.node())
                };
                (And, tests.iter().map(test).collect())
            }
            Pattern::Fields(fields) => {
                (And, fields.iter().map(|(name, it)| self.bind(it, value.field(name))).collect())
            }
            Pattern::Either(cases) => (Or, cases.iter().map(|it| self.bind(it, value)).collect()),
        };
        let flag = flags?.into_iter().reduce(|a, b| self.graph.exact(combine, a, b));
        Ok(flag.unwrap_or_else(|| self.graph.constant(1)))
    }

    pub(super) fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        let scope = self.path.variables.len();
        let result = body(self);
        self.path.variables.truncate(scope);
        result
    }

    pub(super) fn declare(&mut self, name: &'static str) -> Value {
        self.path.variables.push((name, None));
        Value::unit()
    }

    /// Where a variable's value is kept. It is empty until the first assignment.
    pub(super) fn slot(&mut self, name: &'static str) -> Flow<&mut Option<Value>> {
        match self.path.variables.iter().rposition(|(own, _)| *own == name) {
            Some(position) => Ok(&mut self.path.variables[position].1),
            None => self.fail(Problem::UnknownVariable(name)),
        }
    }

    pub(super) fn variable(&mut self, name: &'static str) -> Flow<&Value> {
        Ok(self.slot(name)?.as_ref().expect("rustc has checked that it is assigned"))
    }

    /// The values that a node can have on the present path.
    pub(super) fn range_here(&self, node: Node) -> Range {
        let mut range = self.graph.range(node);
        for &(flag, holds) in &self.path.known {
            let Op::Binary(comparison, a, b) = self.graph[flag] else { continue };
            let other = self.graph.range(if a == node { b } else { a });
            let Range { low, high } = range;
            (range.low, range.high) = match (comparison, holds, a == node) {
                _ if a != node && b != node => continue,
                (Less, true, true) => (low, high.min(other.high - 1)),
                (Less, true, false) => (low.max(other.low + 1), high),
                (Less, false, true) => (low.max(other.low), high),
                (Less, false, false) => (low, high.min(other.high)),
                (Equal, false, _) if other == Range::only(low) => (low + 1, high),
                _ => continue,
            };
        }
        // Tests that contradict each other describe a path that is never taken.
        if range.low <= range.high { range } else { self.graph.range(node) }
    }

    /// Whether a flag is clear on the present path.
    pub(super) fn is_clear(&self, flag: Node) -> bool {
        self.graph.as_constant(flag) == Some(0) || self.path.known.contains(&(flag, false))
    }

    /// Narrows the path to the steps in which `flag` is `value`, and gives its new condition.
    fn assume(&mut self, flag: Node, value: bool) -> Node {
        self.learn(flag, value);
        let holds = if value { flag } else { self.graph.not(flag) };
        self.path.taken = self.graph.exact(And, self.path.taken, holds);
        self.path.taken
    }

    fn learn(&mut self, flag: Node, value: bool) {
        if self.path.known.contains(&(flag, value)) {
            return;
        }
        self.path.known.push((flag, value));
        let Op::Binary(binary, a, b) = self.graph[flag] else { return };
        let are_flags = self.graph.int(a) == Int::BOOL && self.graph.int(b) == Int::BOOL;
        match (binary, value) {
            (And, true) | (Or, false) if are_flags => {
                self.learn(a, value);
                self.learn(b, value);
            }
            (Xor, _) if are_flags && self.graph.as_constant(b) == Some(1) => self.learn(a, !value),
            _ => {}
        }
    }

    fn exit_of(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Flow<Option<Exit>> {
        match body(self) {
            Ok(value) => Ok(Some((self.path.clone(), value))),
            Err(Stop::Jumped) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    fn resume(&mut self, exit: Option<Exit>) -> Flow {
        let (path, value) = exit.ok_or(Stop::Jumped)?;
        self.path = path;
        Ok(value)
    }

    /// One exit for two, of which `a` is the one taken if `condition` is set.
    fn join(&mut self, condition: Node, (mut path, a): Exit, (other, b): Exit) -> Exit {
        path.taken = self.graph.exact(Or, path.taken, other.taken);
        path.known.retain(|fact| other.known.contains(fact));
        for ((_, own), (_, other)) in path.variables.iter_mut().zip(other.variables) {
            *own = own.take().zip(other).map(|(a, b)| Value::select(self.graph, condition, &a, &b));
        }
        (path, Value::select(self.graph, condition, &a, &b))
    }
}
