//! The graph's operations as machine instructions. The bits above a value's width are zero.

use std::cmp::Ordering;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_frontend::FunctionBuilder;
use ferrogate_hdl::graph::{Binary, Graph, Node, Op, mask};

/// The machine type that holds `width` bits. A comparison gives the one for a single bit.
pub fn container(width: u32) -> Type {
    match width {
        1 => I8,
        2..=32 => I32,
        _ => I64,
    }
}

/// Zero-extends or truncates.
pub fn convert(builder: &mut FunctionBuilder, value: Value, to: Type) -> Value {
    match builder.func.dfg.value_type(value).bits().cmp(&to.bits()) {
        Ordering::Less => builder.ins().uextend(to, value),
        Ordering::Equal => value,
        Ordering::Greater => builder.ins().ireduce(to, value),
    }
}

/// The value of `node`, given those of its operands.
pub fn lower(builder: &mut FunctionBuilder, graph: &Graph, node: Node, values: &[Value]) -> Value {
    let (width, x) = (graph.width(node), values[0]);
    match graph[node] {
        Op::Not(_) => builder.ins().bxor_imm_u(x, mask(width) as i64),
        Op::Parity(_) => {
            let ones = builder.ins().popcnt(x);
            wrap(builder, ones, 1)
        }
        Op::Slice(_, 0) => wrap(builder, x, width),
        Op::Slice(whole, offset) => {
            let shifted = builder.ins().ushr_imm_u(x, i64::from(offset));
            if offset + width == graph.width(whole) {
                return convert(builder, shifted, container(width));
            }
            wrap(builder, shifted, width)
        }
        Op::Extend(_) => convert(builder, x, container(width)),
        Op::ExtendSigned(narrow) => {
            let extended = signed(builder, x, graph.width(narrow), container(width));
            wrap(builder, extended, width)
        }
        Op::Select(..) => builder.ins().select(x, values[1], values[2]),
        Op::Binary(binary, a, b) => lower_binary(builder, graph, binary, (a, x), (b, values[1])),
        Op::Constant(_) | Op::Source(_) | Op::Read(..) => unreachable!("these are not computed"),
    }
}

fn lower_binary(
    builder: &mut FunctionBuilder,
    graph: &Graph,
    binary: Binary,
    (a, x): (Node, Value),
    (b, y): (Node, Value),
) -> Value {
    let (width, kind) = (graph.width(a), container(graph.width(a)));
    // The machine takes a distance modulo its own width, so a longer one needs another result.
    let limit = i64::from(kind.bits() - 1);
    let bounded = |builder: &mut FunctionBuilder, near: Value, far: i64| {
        if graph.as_constant(b).unwrap_or(mask(graph.width(b))) <= limit as u64 {
            return near;
        }
        let too_far = builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, y, limit);
        let kind = builder.func.dfg.value_type(near);
        let far = builder.ins().iconst(kind, far);
        builder.ins().select(too_far, far, near)
    };
    let overflowing = match binary {
        Binary::And => return builder.ins().band(x, y),
        Binary::Or => return builder.ins().bor(x, y),
        Binary::Xor => return builder.ins().bxor(x, y),
        Binary::Equal => return builder.ins().icmp(IntCC::Equal, x, y),
        Binary::Less => return builder.ins().icmp(IntCC::UnsignedLessThan, x, y),
        Binary::LessSigned => {
            let (x, y) = (signed(builder, x, width, kind), signed(builder, y, width, kind));
            return builder.ins().icmp(IntCC::SignedLessThan, x, y);
        }
        Binary::ShiftRight => {
            let shifted = builder.ins().ushr(x, y);
            return bounded(builder, shifted, 0);
        }
        Binary::ShiftLeft => {
            let shifted = builder.ins().ishl(x, y);
            bounded(builder, shifted, 0)
        }
        Binary::ShiftRightSigned => {
            let (x, y) = (signed(builder, x, width, kind), bounded(builder, y, limit));
            builder.ins().sshr(x, y)
        }
        Binary::Add => builder.ins().iadd(x, y),
        Binary::Subtract => builder.ins().isub(x, y),
        Binary::Multiply | Binary::MultiplySigned => builder.ins().imul(x, y),
    };
    wrap(builder, overflowing, width)
}

/// The low `width` bits.
fn wrap(builder: &mut FunctionBuilder, value: Value, width: u32) -> Value {
    let value = convert(builder, value, container(width));
    if width == container(width).bits() {
        return value;
    }
    builder.ins().band_imm_u(value, mask(width) as i64)
}

/// A value of `width` bits, with its sign in all the other bits of a `to`.
fn signed(builder: &mut FunctionBuilder, value: Value, width: u32, to: Type) -> Value {
    let spare = i64::from(to.bits() - width);
    match Type::int(width as u16) {
        _ if spare == 0 => value,
        Some(exact) => {
            let value = convert(builder, value, exact);
            builder.ins().sextend(to, value)
        }
        None => {
            let value = convert(builder, value, to);
            let raised = builder.ins().ishl_imm_u(value, spare);
            builder.ins().sshr_imm_u(raised, spare)
        }
    }
}
