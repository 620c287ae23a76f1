//! The types of signals, and how they split into leaves.

use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use bitvec::field::BitField;
use rust_hdl::core::atom::Atom;

use crate::literal;
use crate::prelude::{TypeDescriptor, TypeKind, clog2};

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Word { width: u32, signed: bool },
    Enum(Rc<[String]>),
    Bundle(Rc<[(String, Shape)]>),
}

impl Shape {
    pub const BOOL: Self = Self::Word { width: 1, signed: false };

    /// `None` for rust-hdl's own words, whose operators follow other rules than ours.
    pub fn of(descriptor: TypeDescriptor) -> Option<Self> {
        let ours = matches!(descriptor.name.split('<').next(), Some("U" | "S" | "Bit"));
        Some(match descriptor.kind {
            TypeKind::Bits(width) if ours => Self::Word { width: width as u32, signed: false },
            TypeKind::Signed(width) if ours => Self::Word { width: width as u32, signed: true },
            TypeKind::Enum(variants) if variants.len() > 1 => Self::Enum(variants.into()),
            TypeKind::Composite(fields) => {
                let fields = fields.into_iter().map(|f| Some((f.fieldname, Self::of(f.kind)?)));
                Self::Bundle(fields.collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    pub fn width(&self) -> u32 {
        match self {
            Self::Word { width, .. } => *width,
            Self::Enum(variants) => clog2(variants.len()) as u32,
            Self::Bundle(fields) => fields.iter().map(|(_, field)| field.width()).sum(),
        }
    }

    pub fn leaf_count(&self) -> usize {
        match self {
            Self::Bundle(fields) => fields.iter().map(|(_, field)| field.leaf_count()).sum(),
            _ => 1,
        }
    }

    /// The name and width of each leaf of a signal called `name`.
    pub fn leaves(&self, name: String) -> Vec<(String, u32)> {
        let Self::Bundle(fields) = self else { return vec![(name, self.width())] };
        fields.iter().flat_map(|(field, shape)| shape.leaves(format!("{name}_{field}"))).collect()
    }

    /// What each leaf of `atom`, which has this shape, holds now.
    pub fn values(&self, atom: &dyn Atom) -> Vec<u64> {
        let bits = literal::to_bits(&atom.verilog(), atom.bits());
        let mut rest = bits.as_bitslice();
        let values = self.leaves(String::new()).into_iter().map(|(_, width)| {
            let leaf;
            (leaf, rest) = rest.split_at(width as usize);
            leaf.load_le()
        });
        values.collect()
    }

    /// The shape and leaves of the field that `wanted` accepts, given its name and bit offset.
    pub fn field(&self, wanted: impl Fn(&str, u32) -> bool) -> Option<(Shape, Range<usize>)> {
        let Self::Bundle(fields) = self else { return None };
        let (mut offset, mut first) = (0, 0);
        for (name, shape) in fields.iter() {
            if wanted(name, offset) {
                return Some((shape.clone(), first..first + shape.leaf_count()));
            }
            offset += shape.width();
            first += shape.leaf_count();
        }
        None
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word { width, signed: false } => write!(f, "U<{width}>"),
            Self::Word { width, signed: true } => write!(f, "S<{width}>"),
            Self::Enum(variants) => write!(f, "one of {}", variants.join(", ")),
            Self::Bundle(_) => write!(f, "a bundle of {} bits", self.width()),
        }
    }
}
