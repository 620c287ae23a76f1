//! The graph of a whole step: a call of the function for each lane, and what its form puts around
//! them. [`cpu`](crate::cpu) says what each form must compute.
//!
//! A square window needs elements that come after its centre. The stage therefore pads each row and
//! each frame with steps that take no input, and results lag their inputs by that padding.

use crate::cpu::{PARTIAL_SUMS, Window};
use crate::data::{Primitive, Scalar, Type};
use crate::error::Error;
use crate::graph::Binary::*;
use crate::graph::{Float, Graph, Input, Int, Node, Op, Range};
use crate::library;
use crate::signature::{Form, Role, Signature};
use crate::syntax::Source;
use crate::trace::{self, Value};

const WORD: Int = Int::unsigned(32);
const BEAT: Int = Int::unsigned(64);

/// A graph with three outputs: the packed results of a step, their number, and whether they end
/// the task. Bits past those results are zero.
pub fn graph(source: &'static Source, signature: &Signature, lanes: usize) -> Result<Graph, Error> {
    let mut graph = Graph::default();
    graph.cursor = source.location;
    let lag = signature.lookahead().div_ceil(lanes);
    let mut step = Step { graph, source, signature, lanes, lag };
    let (results, count) = match signature.form {
        Form::Map => step.map()?,
        Form::Fold => step.fold().map(|result| step.once_per_row(result))?,
        Form::Sum => step.sum().map(|result| step.once_per_row(result))?,
        Form::Max => step.peak().map(|peak| step.once_per_row(peak.child(1).clone()))?,
        Form::Argmax => step.peak().map(|peak| step.once_per_row(peak.child(2).clone()))?,
    };
    step.graph.outputs = vec![step.pack(&results), count, step.flag(Input::ClosesTask)];
    Ok(step.graph)
}

struct Step<'a> {
    graph: Graph,
    source: &'static Source,
    signature: &'a Signature,
    lanes: usize,
    /// The steps by which results lag their inputs along a row.
    lag: usize,
}

impl Step<'_> {
    fn map(&mut self) -> Result<(Vec<Value>, Node), Error> {
        let count = self.count();
        let count = self.earlier(count, self.lag);
        let mut results = Vec::new();
        for lane in 0..self.lanes {
            let result = self.call(lane, None)?;
            let is_active = self.is_within(lane, count);
            results.push(self.gate(is_active, &result));
        }
        let row = self.graph.add(Op::Input(Input::Row), WORD);
        let too_soon = self.graph.with(Less, row, self.signature.lookahead() as u64);
        let none = self.graph.constant(0);
        Ok((results, self.graph.select(too_soon, none, count)))
    }

    fn fold(&mut self) -> Result<Value, Error> {
        let feedback = self.open_loop(&self.signature.returns, 1);
        let continues = self.has_earlier(1);
        let mut state = self.gate(continues, &feedback);
        for lane in 0..self.lanes {
            let next = self.call(lane, Some(state.clone()))?;
            let is_active = self.is_active(lane);
            state = Value::select(&mut self.graph, is_active, &next, &state);
        }
        self.close_loop(&feedback, &state);
        let is_tuple = self.signature.returns != self.signature.output;
        Ok(if is_tuple { state.child(0).clone() } else { state })
    }

    fn sum(&mut self) -> Result<Value, Error> {
        let mut terms = Vec::new();
        for lane in 0..self.lanes {
            let (term, is_active) = (self.call(lane, None)?, self.is_active(lane));
            terms.push(self.gate(is_active, &term));
        }
        let terms: Vec<_> = terms.iter().collect();
        Ok(Value::zip(&terms, &mut |scalar, terms| match scalar {
            Scalar::Float => self.float_sum(terms[0]),
            _ => self.integer_sum(terms, scalar.int()),
        }))
    }

    fn integer_sum(&mut self, terms: &[Node], int: Int) -> Node {
        let feedback = self.graph.open_loop(1, int);
        let continues = self.has_earlier(1);
        let so_far = self.graph.gate(continues, feedback);
        let sum = terms.iter().fold(so_far, |sum, &term| self.graph.binary(Add, sum, term, int));
        self.graph.close_loop(feedback, sum);
        sum
    }

    /// The partial sums take turns in one adder, so a row's last 16 steps give their final values.
    /// Each level of the tree then adds the stream to itself, half as far back as the level before.
    /// That is the CPU's tree, turned by the row's length, which swaps only the terms of each sum.
    fn float_sum(&mut self, term: Node) -> Node {
        let add = |graph: &mut Graph, a, b| graph.add(Op::Float(Float::Add, a, b), WORD);
        let feedback = self.graph.open_loop(PARTIAL_SUMS, WORD);
        let continues = self.has_earlier(PARTIAL_SUMS);
        let so_far = self.graph.gate(continues, feedback);
        let partial = add(&mut self.graph, so_far, term);
        self.graph.close_loop(feedback, partial);
        (0..PARTIAL_SUMS.ilog2()).rev().fold(partial, |sum, level| {
            let earlier = self.earlier(sum, 1 << level);
            add(&mut self.graph, sum, earlier)
        })
    }

    /// The rank, value and column of the first greatest result in the row so far.
    fn peak(&mut self) -> Result<Value, Error> {
        let mut candidates = Vec::new();
        for lane in 0..self.lanes {
            let term = self.call(lane, None)?;
            let rank = match term.scalar() {
                (Scalar::Float, _) => {
                    trace::call(&mut self.graph, library::RANK.source, vec![term.clone()])?
                }
                _ => term.clone(),
            };
            candidates.push((Value::list([rank, term, self.column(lane)]), self.is_active(lane)));
        }
        let (first, _) = candidates.remove(0);
        let best = candidates.into_iter().fold(first, |best, (next, is_active)| {
            let wins = self.graph.exact(Less, best.child(0).node(), next.child(0).node());
            let wins = self.graph.exact(And, wins, is_active);
            Value::select(&mut self.graph, wins, &next, &best)
        });

        let feedback =
            Value::zip(&[&best], &mut |_, it| self.graph.open_loop(1, self.graph.int(it[0])));
        let wins = self.graph.exact(Less, feedback.child(0).node(), best.child(0).node());
        let opens_row = self.flag(Input::OpensRow);
        let wins = self.graph.exact(Or, wins, opens_row);
        let peak = Value::select(&mut self.graph, wins, &best, &feedback);
        self.close_loop(&feedback, &peak);
        Ok(peak)
    }

    fn once_per_row(&mut self, result: Value) -> (Vec<Value>, Node) {
        (vec![result], self.flag(Input::ClosesRow))
    }

    fn call(&mut self, lane: usize, state: Option<Value>) -> Result<Value, Error> {
        let roles = self.signature.roles;
        let argument = |role: &Role| match *role {
            Role::State => state.clone().expect("only a fold has a state"),
            Role::Input(input) => self.window(input, lane),
            Role::Parameter(parameter) => self.parameter(parameter),
            Role::Column => self.column(lane),
            Role::Row => {
                let row = self.graph.add(Op::Input(Input::Row), WORD);
                let lookahead = self.graph.constant(self.signature.lookahead() as u64);
                Value::Scalar(u32::SCALAR, self.graph.binary(Subtract, row, lookahead, WORD))
            }
        };
        let arguments = roles.iter().map(argument).collect();
        trace::call(&mut self.graph, self.source, arguments)
    }

    fn column(&mut self, lane: usize) -> Value {
        let step = self.graph.add(Op::Input(Input::Column), WORD);
        let step = self.graph.previous(step, self.lag);
        let first = self.graph.shift_left(step, self.lanes.ilog2(), WORD);
        Value::Scalar(u32::SCALAR, self.graph.with(Or, first, lane as u64))
    }

    fn parameter(&mut self, parameter: usize) -> Value {
        let mut layout = self.signature.parameter_layout().swap_remove(parameter).into_iter();
        let graph = &mut self.graph;
        Value::build(&self.signature.parameters[parameter].ty, &mut |scalar| {
            let start = layout.next().map_or(0, |(_, start)| start);
            let mut word =
                |half| graph.add(Op::Input(Input::Parameter(start as usize / 32 + half)), WORD);
            let bits = if scalar.bits() <= 32 {
                word(0)
            } else {
                let (low, high) = (word(0), word(1));
                let high = graph.shift_left(high, 32, BEAT);
                graph.exact(Or, high, low)
            };
            graph.slice(bits, start % 32, scalar.int())
        })
    }

    fn window(&mut self, input: usize, lane: usize) -> Value {
        let signature = self.signature;
        let mut along = |row: usize, length: usize, after: usize| -> Vec<_> {
            let age = |i| self.lag * self.lanes + (length - 1 - i) - after;
            let ages: Vec<_> = (0..length).map(age).collect();
            ages.into_iter().map(|age| self.element(input, lane, row, age)).collect()
        };
        let centre = signature.lookahead();
        match signature.inputs[input].window {
            Window::Element => along(centre, 1, 0).remove(0),
            Window::Row(length) => Value::list(along(centre, length, 0)),
            Window::Square(side) => Value::list(
                (0..side).map(|y| Value::list(along(centre + side / 2 - y, side, side / 2))),
            ),
        }
    }

    /// The element that lies `rows` above and `columns` before the one that enters on `lane`, or
    /// zero if that is outside the frame.
    fn element(&mut self, input: usize, lane: usize, rows: usize, columns: usize) -> Value {
        let ty = &self.signature.inputs[input].element;
        let steps = columns.saturating_sub(lane).div_ceil(self.lanes);
        let lane = lane + steps * self.lanes - columns;
        let elements = self.elements_above(input, rows);
        let element = self.graph.slice(elements, lane as u32 * ty.bits(), Int::unsigned(ty.bits()));
        let element = self.earlier(element, steps);
        let mut offset = 0;
        Value::build(ty, &mut |scalar| {
            offset += scalar.bits();
            match scalar {
                // As on the CPU, any byte but zero is true.
                Scalar::Bool => {
                    let is_zero = self.graph.with(Equal, element, 0);
                    self.graph.not(is_zero)
                }
                _ => self.graph.slice(element, offset - scalar.bits(), scalar.int()),
            }
        })
    }

    /// The packed elements of the step that lies `rows` above this one.
    fn elements_above(&mut self, input: usize, rows: usize) -> Node {
        let bits = self.signature.inputs[input].element.bits();
        let int = Int::unsigned(bits * self.lanes as u32);
        let entering = self.graph.add(Op::Input(Input::Elements(input)), int);
        if self.lag == 0 {
            return entering;
        }
        let (count, inside) = (self.count(), self.flag(Input::Inside));
        if rows == 0 {
            return (0..self.lanes).fold(self.graph.constant(0), |packed, lane| {
                let element = self.graph.slice(entering, lane as u32 * bits, Int::unsigned(bits));
                let is_active = self.is_within(lane, count);
                let is_real = self.graph.exact(And, inside, is_active);
                let element = self.graph.gate(is_real, element);
                let placed = self.graph.shift_left(element, lane as u32 * bits, int);
                self.graph.exact(Or, placed, packed)
            });
        }
        let below = self.elements_above(input, rows - 1);
        let column = self.graph.add(Op::Input(Input::Column), WORD);
        let in_padding = self.graph.with(Equal, count, 0);
        let in_row = self.graph.not(in_padding);
        let above = self.graph.add(Op::Above(below, column, in_row), int);
        let in_first_row = self.flag(Input::InFirstRow);
        let is_outside = self.graph.exact(Or, in_first_row, in_padding);
        let zero = self.graph.constant(0);
        self.graph.select(is_outside, zero, above)
    }

    /// `node` as it was that many `steps` ago, or zero if that was before the row's start.
    fn earlier(&mut self, node: Node, steps: usize) -> Node {
        let (exists, previous) = (self.has_earlier(steps), self.graph.previous(node, steps));
        self.graph.gate(exists, previous)
    }

    /// Whether the row has that many `steps` before this one. A chain of flags costs less than a
    /// comparison for each.
    fn has_earlier(&mut self, steps: usize) -> Node {
        let opens_row = self.flag(Input::OpensRow);
        let continues = self.graph.not(opens_row);
        (0..steps).fold(self.graph.constant(1), |had_fewer, _| {
            let previous = self.graph.previous(had_fewer, 1);
            self.graph.exact(And, continues, previous)
        })
    }

    fn flag(&mut self, input: Input) -> Node {
        self.graph.add(Op::Input(input), Int::BOOL)
    }

    fn count(&mut self) -> Node {
        let range = Range { low: (self.lag == 0).into(), high: self.lanes as i128 };
        let count = self.graph.add(Op::Input(Input::Count), range.int());
        self.graph.within(count, range)
    }

    fn is_active(&mut self, lane: usize) -> Node {
        let count = self.count();
        self.is_within(lane, count)
    }

    /// A step with no elements gives no results either, so its first lane needs no test.
    fn is_within(&mut self, lane: usize, count: Node) -> Node {
        if lane == 0 {
            return self.graph.constant(1);
        }
        let lane = self.graph.constant(lane as u64);
        self.graph.exact(Less, lane, count)
    }

    fn gate(&mut self, condition: Node, value: &Value) -> Value {
        Value::zip(&[value], &mut |_, nodes| self.graph.gate(condition, nodes[0]))
    }

    fn open_loop(&mut self, ty: &Type, distance: usize) -> Value {
        Value::build(ty, &mut |scalar| self.graph.open_loop(distance, scalar.int()))
    }

    fn close_loop(&mut self, feedback: &Value, next: &Value) {
        Value::zip(&[feedback, next], &mut |_, nodes| {
            self.graph.close_loop(nodes[0], nodes[1]);
            nodes[0]
        });
    }

    fn pack(&mut self, results: &[Value]) -> Node {
        let ty = &self.signature.output;
        let leaves =
            results.iter().flat_map(|result| result.leaves(ty).into_iter().zip(ty.leaves()));
        let (mut packed, mut offset) = (self.graph.constant(0), 0);
        for (leaf, scalar) in leaves {
            let bits = self.graph.wrap(leaf, Int::unsigned(scalar.bits()));
            let placed = self.graph.shift_left(bits, offset, BEAT);
            packed = self.graph.exact(Or, placed, packed);
            offset += scalar.bits();
        }
        packed
    }
}
