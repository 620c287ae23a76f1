//! Rust values whose scalars are nodes of a graph.

use std::rc::Rc;

use crate::data::{Scalar, Type};
use crate::graph::{Graph, Node};

/// What an expression gives. Only scalars reach the graph.
#[derive(Clone, Debug)]
pub enum Value {
    Scalar(Scalar, Node),
    /// An array, a tuple or an iterator.
    List(Rc<Vec<Value>>),
    /// A struct, with its fields in any order.
    Record(Vec<(&'static str, Value)>),
}

impl Value {
    pub fn unit() -> Self {
        Self::list([])
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(Rc::new(items.into_iter().collect()))
    }

    pub fn flag(node: Node) -> Self {
        Self::Scalar(Scalar::Bool, node)
    }

    pub fn complex([re, im]: [Self; 2]) -> Self {
        Self::Record(vec![("re", re), ("im", im)])
    }

    /// A value of a type, from a node for each of its scalars in turn.
    pub fn build(ty: &Type, leaf: &mut impl FnMut(Scalar) -> Node) -> Self {
        match ty {
            &Type::Scalar(scalar) => Self::Scalar(scalar, leaf(scalar)),
            Type::List(items) => Self::list(items.iter().map(|item| Self::build(item, leaf))),
            Type::Record(fields) => Self::Record(
                fields.iter().map(|(name, ty)| (*name, Self::build(ty, leaf))).collect(),
            ),
        }
    }

    /// Undoes [`build`](Self::build).
    pub fn leaves(&self, ty: &Type) -> Vec<Node> {
        match ty {
            Type::Scalar(_) => vec![self.node()],
            Type::List(types) => {
                self.items().iter().zip(types).flat_map(|(item, ty)| item.leaves(ty)).collect()
            }
            Type::Record(fields) => {
                fields.iter().flat_map(|(name, ty)| self.field(name).leaves(ty)).collect()
            }
        }
    }

    /// What to call it in an error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Scalar(Scalar::Bool, _) => "a `bool`",
            Self::Scalar(Scalar::Float, _) => "an `f32`",
            Self::Scalar(..) => "this integer",
            Self::List(_) => "an array or a tuple",
            Self::Record(_) => "a struct",
        }
    }

    /// The real and imaginary parts, if it has just those.
    pub fn parts(&self) -> Option<[Self; 2]> {
        match self {
            Self::Record(fields) => match fields.as_slice() {
                [("re", re), ("im", im)] | [("im", im), ("re", re)] => {
                    Some([re, im].map(Self::clone))
                }
                _ => None,
            },
            _ => None,
        }
    }

    // rustc has checked the function, so the accessors below meet only values that suit them.

    pub fn scalar(&self) -> (Scalar, Node) {
        let &Self::Scalar(scalar, node) = self else { unreachable!("{self:?} is no scalar") };
        (scalar, node)
    }

    pub fn node(&self) -> Node {
        self.scalar().1
    }

    pub fn items(&self) -> &[Self] {
        let Self::List(items) = self else { unreachable!("{self:?} is no list") };
        items
    }

    pub fn field(&self, name: &str) -> &Self {
        self.child(self.position_of(name))
    }

    /// Where the field of this name or number is among the children.
    pub fn position_of(&self, name: &str) -> usize {
        let position = match self {
            Self::Record(fields) => fields.iter().position(|(own, _)| *own == name),
            _ => name.parse().ok(),
        };
        position.unwrap_or_else(|| unreachable!("{self:?} has no field {name}"))
    }

    pub fn child(&self, position: usize) -> &Self {
        match self {
            Self::Record(fields) => &fields[position].1,
            _ => &self.items()[position],
        }
    }

    pub fn child_mut(&mut self, position: usize) -> &mut Self {
        match self {
            Self::Record(fields) => &mut fields[position].1,
            Self::List(items) => &mut Rc::make_mut(items)[position],
            Self::Scalar(..) => unreachable!("a scalar has no parts"),
        }
    }

    /// Combines values of one type, scalar by scalar.
    pub fn zip(values: &[&Self], leaf: &mut impl FnMut(Scalar, &[Node]) -> Node) -> Self {
        let mut across = |part: &dyn Fn(&Self) -> &Self| {
            Self::zip(&values.iter().map(|value| part(value)).collect::<Vec<_>>(), leaf)
        };
        match values[0] {
            Self::List(items) => Self::list((0..items.len()).map(|i| across(&|it| it.child(i)))),
            Self::Record(fields) => Self::Record(
                fields.iter().map(|&(name, _)| (name, across(&|it| it.field(name)))).collect(),
            ),
            &Self::Scalar(scalar, _) => {
                let nodes: Vec<_> = values.iter().map(|value| value.node()).collect();
                Self::Scalar(scalar, leaf(scalar, &nodes))
            }
        }
    }

    pub fn select(graph: &mut Graph, condition: Node, then: &Self, otherwise: &Self) -> Self {
        match (then, otherwise) {
            (Self::List(a), Self::List(b)) if Rc::ptr_eq(a, b) => then.clone(),
            _ => Self::zip(&[then, otherwise], &mut |_, it| graph.select(condition, it[0], it[1])),
        }
    }
}
