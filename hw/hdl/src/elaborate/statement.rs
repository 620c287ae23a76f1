//! Statements: loops unroll, and branches become selections.

use std::mem;

use super::expression::{Value, integer_of};
use super::kernel::{Assigned, Kernel, Place};
use super::path;
use super::shape::Shape;
use crate::error::Problem;
use crate::graph::Node;
use crate::prelude::ast::{
    VerilogBlockOrConditional as Else, VerilogCase, VerilogExpression as Expression, VerilogLink,
    VerilogStatement as Statement,
};

type Outcome = Result<(), Problem>;

impl Kernel<'_> {
    pub fn run(&mut self, statements: &[Statement]) -> Outcome {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Outcome {
        match statement {
            Statement::Assignment(Expression::Signal(target), value) => {
                self.assign(self.place(target)?, value)
            }
            Statement::SliceAssignment {
                base: Expression::Signal(target),
                offset: Expression::Literal(offset),
                replacement,
                ..
            } => {
                let field = self.place(target)?.field(|_, at| integer_of(offset) == at.into());
                self.assign(field.ok_or(Problem::Unsupported("assigning a slice"))?, replacement)
            }
            Statement::Assignment(..) | Statement::SliceAssignment { .. } => {
                Err(Problem::Unsupported("assigning to an expression"))
            }
            Statement::If(conditional) => {
                let condition = self.condition(&conditional.test)?;
                let otherwise = match &conditional.otherwise {
                    Else::Block(block) => block.as_slice(),
                    Else::Conditional(statement) => std::slice::from_ref(&**statement),
                    Else::None => &[],
                };
                self.branch(condition, &conditional.then, |kernel| kernel.run(otherwise))
            }
            Statement::Match(selection) => {
                let subject = self.evaluate(&selection.test)?;
                self.cases(&subject, &selection.cases)
            }
            // The syntax tree spells `self.name` and `name` alike.
            Statement::Loop(repeat) if self.has_field(&repeat.index) => {
                Err(Problem::ShadowedField(repeat.index.clone()))
            }
            Statement::Loop(repeat) => {
                for value in integer_of(&repeat.from)..integer_of(&repeat.to) {
                    self.loop_variables.push((repeat.index.clone(), value));
                    self.run(&repeat.block)?;
                    self.loop_variables.pop();
                }
                Ok(())
            }
            Statement::Link(links) => links.iter().try_for_each(|link| self.link(link)),
            Statement::Macro(statements) => self.run(statements),
            Statement::Comment(_) => Ok(()),
        }
    }

    fn assign(&mut self, target: Place, value: &Expression) -> Outcome {
        let value = self.evaluate(value).map_err(|cause| self.blame(&target, cause))?;
        self.write(target, value)
    }

    fn link(&mut self, link: &VerilogLink) -> Outcome {
        let (member, from, to) = match link {
            VerilogLink::Forward(ends) => (&ends.my_name, &ends.owner_name, &ends.other_name),
            VerilogLink::Backward(ends) => (&ends.my_name, &ends.other_name, &ends.owner_name),
            VerilogLink::Bidirectional(_) => return Err(Problem::Unsupported("a two-way link")),
        };
        let place = |end| self.place(&format!("{end}{}", member.replace('.', "$")));
        let (value, target) = (self.read(place(from)?)?, place(to)?);
        if !self.linked.insert(target.leaves.start) {
            let name = &self.module.leaves[target.leaves.start].name;
            return Err(Problem::DoubleDriver(name.clone()));
        }
        self.write(target, value)
    }

    fn cases(&mut self, subject: &Value, cases: &[VerilogCase]) -> Outcome {
        let [case, rest @ ..] = cases else { return Ok(()) };
        // Rust has checked that the arms are exhaustive, so the last needs no test.
        if rest.is_empty() || case.condition == "default" {
            return self.run(&case.block);
        }
        let pattern = match case.condition.parse::<bool>() {
            Ok(flag) => Value::Integer(flag.into()),
            Err(_) => path::integer(&case.condition)
                .map_or_else(|| Value::Variant(case.condition.clone()), Value::Integer),
        };
        let matches = self.equal(subject.clone(), pattern)?;
        self.branch(matches, &case.block, |kernel| kernel.cases(subject, rest))
    }

    pub fn condition(&mut self, test: &Expression) -> Result<Node, Problem> {
        let value = self.evaluate(test)?;
        Ok(self.coerce(value, &Shape::BOOL)?[0])
    }

    fn branch(
        &mut self,
        condition: Node,
        then: &[Statement],
        otherwise: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        // A branch that is never taken may name things that do not exist, such as `lanes[i - 1]`.
        if let Some(fixed) = self.module.graph.as_constant(condition) {
            return if fixed == 1 { self.run(then) } else { otherwise(self) };
        }
        let (before, linked) = (self.assigned.clone(), mem::take(&mut self.linked));
        self.run(then)?;
        let taken = mem::replace(&mut self.assigned, before);
        self.linked.clear();
        otherwise(self)?;
        self.linked = linked;
        for (merged, taken) in self.assigned.iter_mut().zip(taken) {
            *merged = match (taken, *merged) {
                (a, b) if a == b => a,
                (Assigned::Always(a), Assigned::Always(b)) => {
                    Assigned::Always(self.module.graph.select(condition, a, b))
                }
                _ => Assigned::Sometimes,
            };
        }
        Ok(())
    }
}
