//! Expressions, each with the width and sign that it has in Rust.

use super::kernel::Kernel;
use super::path;
use super::shape::Shape;
use crate::error::Problem;
use crate::graph::{Binary, Node, Op};
use crate::prelude::VerilogLiteral;
use crate::prelude::ast::{
    VerilogExpression as Expression, VerilogOp as Operator, VerilogOpUnary as Unary,
};

#[derive(Clone)]
pub enum Value {
    /// Literals and loop variables take their type from their context.
    Integer(i128),
    /// So does a name that is no signal: it can only be a variant of an enum.
    Variant(String),
    /// One node per leaf.
    Wires(Shape, Vec<Node>),
}

/// Whether a literal is a `bool`, and its value, which rust-hdl shows only in print.
fn parse(literal: &VerilogLiteral) -> (bool, i128) {
    let text = format!("{literal:x}");
    let (width, digits) = text.split_once("'h").unwrap_or_default();
    (width == "1", i128::from_str_radix(digits, 16).unwrap_or(i128::MAX))
}

pub fn integer_of(literal: &VerilogLiteral) -> i128 {
    parse(literal).1
}

impl Value {
    /// The node of a word or flag, and whether it is signed.
    fn word(&self) -> Result<(Node, bool), Problem> {
        match self {
            Value::Wires(Shape::Word { signed, .. }, nodes) => Ok((nodes[0], *signed)),
            other => Err(other.mismatch("a word")),
        }
    }

    fn mismatch(&self, expected: impl ToString) -> Problem {
        let found = match self {
            Value::Variant(name) => return Problem::UnknownName(path::dotted(name)),
            Value::Integer(value) => value.to_string(),
            Value::Wires(shape, _) => shape.to_string(),
        };
        Problem::Mismatch { expected: expected.to_string(), found }
    }
}

impl Kernel<'_> {
    pub fn evaluate(&mut self, expression: &Expression) -> Result<Value, Problem> {
        match expression {
            Expression::Signal(name) => self.lookup(name),
            Expression::Literal(literal) => Ok(match parse(literal) {
                (true, flag) => self.flag(flag == 1),
                (false, value) => Value::Integer(value),
            }),
            Expression::Paren(inner) => self.evaluate(inner),
            Expression::Cast(inner, width) => {
                let (node, signed) = self.evaluate(inner)?.word()?;
                let resized = self.resize(node, signed, *width as u32);
                Ok(self.word(resized, signed))
            }
            Expression::Signed(inner) | Expression::Unsigned(inner) => {
                let (node, _) = self.evaluate(inner)?.word()?;
                Ok(self.word(node, matches!(expression, Expression::Signed(_))))
            }
            Expression::Unary(operator, operand) => self.unary(operator, operand),
            Expression::Binary(left, operator, right) => self.binary(left, operator, right),
            Expression::Index(whole, position) => self.slice(whole, 1, position),
            Expression::Slice(whole, width, offset) => self.slice(whole, *width, offset),
            Expression::IndexReplace(..) => Err(Problem::Unsupported("`replace_bit`")),
        }
    }

    /// The leaves of `value`, which must suit `shape`.
    pub fn coerce(&mut self, value: Value, shape: &Shape) -> Result<Vec<Node>, Problem> {
        let constant = match (value, shape) {
            (Value::Wires(found, nodes), _) if found == *shape => return Ok(nodes),
            (Value::Integer(literal), &Shape::Word { width, signed }) => {
                let lowest = if signed { -1 << (width - 1) } else { 0 };
                if !(lowest..lowest + (1 << width)).contains(&literal) {
                    return Err(Problem::LiteralTooWide { literal, target: shape.to_string() });
                }
                literal as u64
            }
            (Value::Variant(name), Shape::Enum(variants)) => {
                let wanted = name.rsplit('$').next();
                let found = variants.iter().position(|known| known.rsplit(':').next() == wanted);
                found.ok_or_else(|| Problem::UnknownName(path::dotted(&name)))? as u64
            }
            (value, _) => return Err(value.mismatch(shape)),
        };
        Ok(vec![self.module.graph.constant(constant, shape.width())])
    }

    pub fn equal(&mut self, a: Value, b: Value) -> Result<Node, Problem> {
        if let (Value::Integer(a), Value::Integer(b)) = (&a, &b) {
            return Ok(self.module.graph.constant((a == b).into(), 1));
        }
        let (_, a, b) = self.unify(a, b)?;
        let graph = &mut self.module.graph;
        let always = graph.constant(1, 1);
        Ok(a.into_iter().zip(b).fold(always, |so_far, (a, b)| {
            let same = graph.binary(Binary::Equal, a, b);
            graph.binary(Binary::And, so_far, same)
        }))
    }

    fn less(&mut self, a: Value, b: Value) -> Result<Node, Problem> {
        if let (Value::Integer(a), Value::Integer(b)) = (&a, &b) {
            return Ok(self.module.graph.constant((a < b).into(), 1));
        }
        let (signed, a, b) = self.unify(a, b)?;
        let less = if signed { Binary::LessSigned } else { Binary::Less };
        Ok(self.module.graph.binary(less, a[0], b[0]))
    }

    /// Gives two operands one type, and says whether it is signed.
    fn unify(&mut self, a: Value, b: Value) -> Result<(bool, Vec<Node>, Vec<Node>), Problem> {
        let shape = match (&a, &b) {
            (Value::Wires(shape, _), _) | (_, Value::Wires(shape, _)) => shape.clone(),
            (Value::Integer(_), unknown) | (unknown, _) => return Err(unknown.mismatch("a word")),
        };
        let signed = matches!(shape, Shape::Word { signed: true, .. });
        Ok((signed, self.coerce(a, &shape)?, self.coerce(b, &shape)?))
    }

    fn word(&self, node: Node, signed: bool) -> Value {
        Value::Wires(Shape::Word { width: self.module.graph.width(node), signed }, vec![node])
    }

    fn flag(&mut self, set: bool) -> Value {
        Value::Wires(Shape::BOOL, vec![self.module.graph.constant(set.into(), 1)])
    }

    fn resize(&mut self, node: Node, signed: bool, width: u32) -> Node {
        let op = match signed {
            _ if width <= self.module.graph.width(node) => Op::Slice(node, 0),
            true => Op::ExtendSigned(node),
            false => Op::Extend(node),
        };
        self.module.graph.add(op, width)
    }

    fn slice(
        &mut self,
        whole: &Expression,
        width: usize,
        offset: &Expression,
    ) -> Result<Value, Problem> {
        let (whole, offset) = (self.evaluate(whole)?, self.evaluate(offset)?);
        if let (Value::Wires(shape, nodes), &Value::Integer(offset)) = (&whole, &offset)
            && let Some((field, leaves)) = shape.field(|_, at| offset == at.into())
        {
            return Ok(Value::Wires(field, nodes[leaves].to_vec()));
        }
        let (node, _) = whole.word()?;
        let available = self.module.graph.width(node);
        let bits = match offset {
            Value::Integer(offset)
                if offset < 0 || offset > i128::from(available) - width as i128 =>
            {
                return Err(Problem::SliceOutOfRange { offset, width, available });
            }
            Value::Integer(offset) => {
                self.module.graph.add(Op::Slice(node, offset as u32), width as u32)
            }
            // A shift reads zeros beyond the word as Rust does, where a part-select reads X.
            offset => {
                let shifted = self.module.graph.binary(Binary::ShiftRight, node, offset.word()?.0);
                self.resize(shifted, false, width as u32)
            }
        };
        Ok(self.word(bits, false))
    }

    fn unary(&mut self, operator: &Unary, operand: &Expression) -> Result<Value, Problem> {
        let (node, signed) = match (operator, self.evaluate(operand)?) {
            (Unary::Neg, Value::Integer(value)) => return Ok(Value::Integer(-value)),
            (Unary::Not, Value::Integer(value)) => return Ok(Value::Integer(!value)),
            (_, operand) => operand.word()?,
        };
        let graph = &mut self.module.graph;
        let zero = graph.constant(0, graph.width(node));
        let result = match operator {
            Unary::Not => graph.not(node),
            Unary::Neg => graph.binary(Binary::Subtract, zero, node),
            Unary::Xor => graph.add(Op::Parity(node), 1),
            Unary::All => {
                let ones = graph.not(zero);
                graph.binary(Binary::Equal, node, ones)
            }
            Unary::Any => {
                let none = graph.binary(Binary::Equal, node, zero);
                graph.not(none)
            }
        };
        Ok(self.word(result, signed && matches!(operator, Unary::Not | Unary::Neg)))
    }

    fn binary(
        &mut self,
        left: &Expression,
        operator: &Operator,
        right: &Expression,
    ) -> Result<Value, Problem> {
        let a = self.evaluate(left)?;
        // As in Rust, `i > 0 && self.lanes[i - 1]...` does not look at what it need not.
        let fixed = a.word().ok().and_then(|(node, _)| self.module.graph.as_constant(node));
        if let (Operator::LogicalAnd, Some(0)) | (Operator::LogicalOr, Some(1)) = (operator, fixed)
        {
            return Ok(a);
        }
        let b = self.evaluate(right)?;
        let holds = match operator {
            Operator::Eq | Operator::Ne => self.equal(a, b)?,
            Operator::Lt | Operator::Ge => self.less(a, b)?,
            Operator::Gt | Operator::Le => self.less(b, a)?,
            Operator::Add => return self.arithmetic(Binary::Add, "+", a, b),
            Operator::Sub => return self.arithmetic(Binary::Subtract, "-", a, b),
            Operator::Mul => return self.arithmetic(Binary::Multiply, "*", a, b),
            Operator::Shl => return self.arithmetic(Binary::ShiftLeft, "<<", a, b),
            Operator::Shr => return self.arithmetic(Binary::ShiftRight, ">>", a, b),
            Operator::BitXor => return self.arithmetic(Binary::Xor, "^", a, b),
            Operator::BitAnd | Operator::LogicalAnd => {
                return self.arithmetic(Binary::And, "&", a, b);
            }
            Operator::BitOr | Operator::LogicalOr => return self.arithmetic(Binary::Or, "|", a, b),
        };
        let negated = matches!(operator, Operator::Ne | Operator::Ge | Operator::Le);
        let result = if negated { self.module.graph.not(holds) } else { holds };
        Ok(self.word(result, false))
    }

    fn arithmetic(
        &mut self,
        binary: Binary,
        symbol: &str,
        a: Value,
        b: Value,
    ) -> Result<Value, Problem> {
        let (signed, a, b) = match (binary, a, b) {
            (_, Value::Integer(a), Value::Integer(b)) => {
                let result = path::apply(symbol, a, b).map(Value::Integer);
                return result.ok_or(Problem::Unsupported("integer arithmetic that overflows"));
            }
            // A word only follows a literal once `index()` has made it a `usize`.
            (_, Value::Integer(_), Value::Wires(..)) => return Err(Problem::IndexArithmetic),
            (Binary::ShiftLeft | Binary::ShiftRight, a, distance) => {
                let distance = match distance {
                    Value::Integer(fixed @ 0..) => {
                        self.module.graph.constant(fixed.min(64) as u64, 7)
                    }
                    distance => distance.word()?.0,
                };
                let (a, signed) = a.word()?;
                (signed, a, distance)
            }
            (_, a, b) => self.unify(a, b).map(|(signed, a, b)| (signed, a[0], b[0]))?,
        };
        let binary = match binary {
            Binary::Multiply if signed => Binary::MultiplySigned,
            Binary::ShiftRight if signed => Binary::ShiftRightSigned,
            _ => binary,
        };
        let result = self.module.graph.binary(binary, a, b);
        Ok(self.word(result, signed))
    }
}
