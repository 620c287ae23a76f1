//! A block that a program puts together, for a compiler whose widths are not known to rustc.

use rust_hdl::core::atom::{Atom, AtomKind};
use rust_hdl::core::prelude::PinConstraint;

use crate::graph::Binary;
use crate::prelude::ast::{
    VerilogBlockOrConditional, VerilogConditional, VerilogExpression as Expression, VerilogOp,
    VerilogStatement as Statement,
};
use crate::prelude::*;
use crate::storage::primitive;

/// An unsigned value of 1 to 64 bits in an [`Assembly`].
#[derive(Clone, Debug)]
pub struct Net {
    expression: Expression,
    width: u32,
}

impl Net {
    /// A signal, spelled as in a kernel but without `self`: `ports.step.val().column`.
    pub fn signal(path: &str, width: u32) -> Self {
        Self { expression: Expression::Signal(path.replace('.', "$")), width }
    }

    /// How many bits it has.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Truncated, or extended with zeros or, if `signed`, with its top bit.
    pub fn resize(self, width: u32, signed: bool) -> Self {
        let resized = Expression::Cast(self.read_as(signed), width as usize);
        Self { expression: Expression::Unsigned(resized.into()), width }
    }

    /// Two values combined, which have one width unless `other` is the distance of a shift.
    pub fn binary(self, binary: Binary, other: Self) -> Self {
        use Binary::*;
        let operator = match binary {
            Add => VerilogOp::Add,
            Subtract => VerilogOp::Sub,
            Multiply | MultiplySigned => VerilogOp::Mul,
            And => VerilogOp::BitAnd,
            Or => VerilogOp::BitOr,
            Xor => VerilogOp::BitXor,
            ShiftLeft => VerilogOp::Shl,
            ShiftRight | ShiftRightSigned => VerilogOp::Shr,
            Equal => VerilogOp::Eq,
            Less | LessSigned => VerilogOp::Lt,
        };
        let width = if matches!(binary, Equal | Less | LessSigned) { 1 } else { self.width };
        let both_signed = matches!(binary, MultiplySigned | LessSigned);
        let a = self.read_as(both_signed || binary == ShiftRightSigned);
        let result = Expression::Binary(a, operator, other.read_as(both_signed));
        Self { expression: Expression::Unsigned(result.into()), width }
    }

    fn read_as(self, signed: bool) -> Box<Expression> {
        if signed { Expression::Signed(self.expression.into()) } else { self.expression }.into()
    }
}

/// A block whose kernel is built a statement at a time. It is elaborated and checked like any other,
/// and so runs in the simulator and in Verilog. It has no Rust of its own, so `Lockstep` cannot run it.
#[derive(Default)]
pub struct Assembly<Ports> {
    /// Its inputs and outputs, declared with [`ports!`](crate::ports). One must be `clock`.
    pub ports: Ports,
    locals: Vec<Wire>,
    blocks: Vec<(String, Box<dyn Block + Send>)>,
    statements: Vec<Statement>,
}

impl<Ports> Assembly<Ports> {
    /// An empty block with these ports.
    pub fn new(ports: Ports) -> Self {
        Self { ports, locals: Vec::new(), blocks: Vec::new(), statements: Vec::new() }
    }

    /// Drives an output, or the input of a sub-block.
    pub fn drive(&mut self, path: &str, value: Net) {
        self.statements.push(assignment(path, value.expression));
    }

    /// A local signal that holds `value`.
    pub fn local(&mut self, name: &str, value: Net) -> Net {
        self.locals.push(Wire::new(name, AtomKind::LocalSignal, value.width));
        let local = Net::signal(name, value.width);
        self.drive(name, value);
        local
    }

    /// A local signal that holds the low `width` bits of `value`.
    pub fn constant(&mut self, name: &str, value: u64, width: u32) -> Net {
        let literal = value & crate::graph::mask(width);
        self.local(name, Net { expression: Expression::Literal(literal.into()), width })
    }

    /// A local signal that holds `then` if `condition` is set, else `otherwise`.
    pub fn select(&mut self, name: &str, condition: Net, then: Net, otherwise: Net) -> Net {
        let local = self.local(name, otherwise);
        self.statements.push(Statement::If(VerilogConditional {
            test: condition.expression,
            then: vec![assignment(name, then.expression)],
            otherwise: VerilogBlockOrConditional::None,
        }));
        local
    }

    /// Adds a sub-block, and gives it the clock.
    pub fn instantiate(&mut self, name: &str, block: impl Block + Send + 'static) {
        self.blocks.push((name.into(), Box::new(block)));
        self.drive(&format!("{name}.clock"), Net::signal("ports.clock", Clock::BITS as u32));
    }

    /// Adds a [`Reg`], or a [`StateReg`] if it `resets`. Gives its `q`, and leaves its `d` to drive.
    pub fn register(&mut self, name: &str, width: u32, resets: bool) -> Net {
        self.storage(name, if resets { "state_register" } else { "register" }, width, None)
    }

    /// The same for a [`Delay`].
    pub fn delay(&mut self, name: &str, width: u32, cycles: usize) -> Net {
        self.storage(name, "delay", width, Some(constant(cycles)))
    }

    fn storage(
        &mut self,
        name: &str,
        kind: &'static str,
        width: u32,
        cycles: Option<Constant<U<32>>>,
    ) -> Net {
        let d = Wire::new("d", AtomKind::InputParameter, width);
        let q = Wire::new("q", AtomKind::OutputParameter, width);
        self.instantiate(name, Storage { kind, clock: Signal::default(), ports: [d, q], cycles });
        Net::signal(&format!("{name}.q"), width)
    }
}

fn assignment(path: &str, value: Expression) -> Statement {
    Statement::Assignment(Expression::Signal(path.replace('.', "$")), value)
}

/// Implements [`Block`] for what can be elaborated but not evaluated in Rust.
macro_rules! elaborated_only {
    () => {
        fn connect_all(&mut self) {}

        fn update_all(&mut self) {
            self.update();
        }

        fn has_changed(&self) -> bool {
            false
        }
    };
}

const NO_RUST: &str = "an `Assembly` has no Rust to evaluate; simulate its circuit instead";

impl<Ports> Logic for Assembly<Ports> {
    fn update(&mut self) {
        panic!("{NO_RUST}");
    }

    fn hdl(&self) -> Verilog {
        Verilog::Combinatorial(self.statements.clone())
    }
}

impl<Ports: Block> Block for Assembly<Ports> {
    elaborated_only!();

    fn accept(&self, name: &str, probe: &mut dyn probe::Probe) {
        probe.visit_start_scope(name, self);
        self.ports.accept("ports", probe);
        self.locals.iter().for_each(|local| probe.visit_atom(&local.name, local));
        self.blocks.iter().for_each(|(name, block)| block.accept(name, probe));
        probe.visit_end_scope(name, self);
    }
}

/// A register or a delay of any width.
struct Storage {
    kind: &'static str,
    clock: Signal<In, Clock>,
    ports: [Wire; 2],
    cycles: Option<Constant<U<32>>>,
}

impl Logic for Storage {
    fn update(&mut self) {
        panic!("{NO_RUST}");
    }

    fn hdl(&self) -> Verilog {
        primitive(self.kind)
    }
}

impl Block for Storage {
    elaborated_only!();

    fn accept(&self, name: &str, probe: &mut dyn probe::Probe) {
        probe.visit_start_scope(name, self);
        self.clock.accept("clock", probe);
        self.ports.iter().for_each(|port| probe.visit_atom(&port.name, port));
        self.cycles.iter().for_each(|cycles| cycles.accept("cycles", probe));
        probe.visit_end_scope(name, self);
    }
}

/// A signal of any width. Elaboration asks it only for its kind and its type.
struct Wire {
    name: String,
    kind: AtomKind,
    width: usize,
}

impl Wire {
    fn new(name: &str, kind: AtomKind, width: u32) -> Self {
        assert!((1..=64).contains(&width), "`{name}` cannot have {width} bits");
        Self { name: name.into(), kind, width: width as usize }
    }
}

impl Atom for Wire {
    fn bits(&self) -> usize {
        self.width
    }

    fn kind(&self) -> AtomKind {
        self.kind
    }

    fn descriptor(&self) -> TypeDescriptor {
        TypeDescriptor { name: format!("U<{}>", self.width), kind: TypeKind::Bits(self.width) }
    }

    fn connected(&self) -> bool {
        true
    }

    fn changed(&self) -> bool {
        false
    }

    fn vcd(&self) -> VCDValue {
        false.vcd()
    }

    fn id(&self) -> usize {
        0
    }

    fn verilog(&self) -> VerilogLiteral {
        0_u64.into()
    }

    fn constraints(&self) -> Vec<PinConstraint> {
        Vec::new()
    }
}
