//! Loads and stores.
//!
//! A cycle's code runs once and is larger than the host's instruction cache, so its length sets
//! its speed. Slots are handed out in the order of their first use, and a second pointer follows
//! along, which lets most accesses take a one-byte offset.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::FunctionBuilder;

use super::layout::Slot;
use super::operations::convert;

const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// How far the second pointer runs ahead, so that it reaches recent slots and coming ones.
const LEAD: usize = 32;

/// A slot, as an offset from a pointer.
#[derive(Clone, Copy)]
pub struct Address {
    base: Value,
    offset: i32,
    bytes: usize,
}

impl Address {
    /// The word there, zero-extended or truncated to a `kind`.
    pub fn load(self, builder: &mut FunctionBuilder, kind: Type) -> Value {
        match self.bytes {
            1 if kind.bytes() > 1 => builder.ins().uload8(kind, FLAGS, self.base, self.offset),
            2 => builder.ins().uload16(kind, FLAGS, self.base, self.offset),
            _ => builder.ins().load(kind, FLAGS, self.base, self.offset),
        }
    }

    pub fn store(self, builder: &mut FunctionBuilder, value: Value) {
        let kind = Type::int_with_byte_size(self.bytes as u16).expect("a slot is a machine word");
        let value = convert(builder, value, kind);
        builder.ins().store(FLAGS, value, self.base, self.offset);
    }
}

/// The pointers into the state at one place in the code.
#[derive(Clone, Copy)]
pub struct Pointers {
    start: Value,
    /// The second pointer, and how far into the state it points.
    near: (Value, usize),
}

impl Pointers {
    pub fn new(start: Value) -> Self {
        Self { start, near: (start, 0) }
    }

    pub fn slot(self, Slot { offset, bytes }: Slot) -> Address {
        match self.short_offset(offset) {
            Some(short) => Address { base: self.near.0, offset: short.into(), bytes },
            None => Address { base: self.start, offset: offset as i32, bytes },
        }
    }

    /// Word `index` of the memory that begins with `first`.
    pub fn word(self, builder: &mut FunctionBuilder, first: Slot, index: Value) -> Address {
        let index = convert(builder, index, builder.func.dfg.value_type(self.start));
        let distance = builder.ins().ishl_imm_u(index, i64::from(first.bytes.ilog2()));
        let base = builder.ins().iadd(self.start, distance);
        Address { base, offset: first.offset as i32, bytes: first.bytes }
    }

    /// Moves the second pointer to a new slot, unless it reaches that already.
    pub fn follow(&mut self, builder: &mut FunctionBuilder, slot: Slot) {
        if self.short_offset(slot.offset).is_none() {
            // Cranelift would fold an addition back into every access.
            let (pointer, target) = (builder.func.dfg.value_type(self.start), slot.offset + LEAD);
            let back = builder.ins().iconst(pointer, -(target as i64));
            self.near = (builder.ins().isub(self.start, back), target);
        }
    }

    fn short_offset(self, offset: usize) -> Option<i8> {
        (offset as i64 - self.near.1 as i64).try_into().ok()
    }
}
