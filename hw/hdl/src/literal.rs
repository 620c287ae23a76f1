//! The way into and out of rust-hdl's literals, whose value is private.

use bitvec::prelude::*;
use rust_hdl::core::prelude::{Bits, VerilogLiteral};

/// The widest bundle.
pub const MAX_BITS: usize = 512;

/// The low `width` bits of a literal, least significant first.
pub fn to_bits(literal: &VerilogLiteral, width: usize) -> BitVec {
    let text = format!("{literal:x}");
    let nibbles = text.chars().rev().map_while(|digit| digit.to_digit(16));
    let mut bits: BitVec = nibbles.flat_map(|n| (0..4).map(move |i| n >> i & 1 == 1)).collect();
    bits.resize(width, false);
    bits
}

/// One literal from fields and their widths, the first field least significant.
pub fn concatenate(fields: &[(VerilogLiteral, usize)]) -> VerilogLiteral {
    let mut packed = [false; MAX_BITS];
    let bits = fields.iter().flat_map(|(field, width)| to_bits(field, *width));
    packed.iter_mut().zip(bits).for_each(|(slot, bit)| *slot = bit);
    Bits::Long(packed.into()).into()
}
