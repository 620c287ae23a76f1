//! Registers and memories: the only blocks that are not `#[hdl_gen]` kernels.
//!
//! All start at zero. The `update` methods here define their behaviour, which the exported
//! Verilog and the simulator both reproduce. The `Default` of a memory or delay has no size: it
//! only lets the block around it end its constructor with `..Self::default()`.

use std::collections::VecDeque;

use rust_hdl::core::prelude::BlackBox;

use crate::prelude::*;

/// An address of any memory. Bits above the memory's depth are ignored.
pub type RamAddress = U<16>;

/// A register for data, which a reset leaves alone.
pub type Reg<T> = Register<T, false>;

/// A register for control state, which a reset returns to zero.
pub type StateReg<T> = Register<T, true>;

/// Finds rising edges. Inputs are sampled while the clock is low, so that it does not matter in
/// which order rust-hdl delivers an edge to different depths of the hierarchy.
#[derive(Default)]
struct Edge<Inputs>(Option<(Clock, Inputs)>);

impl<Inputs> Edge<Inputs> {
    fn rising(&mut self, clock: Clock, inputs: Inputs) -> Option<(Clock, Inputs)> {
        if clock.tick {
            return self.0.take();
        }
        self.0 = Some((clock, inputs));
        None
    }

    fn enabled(&mut self, clock: Clock, inputs: Inputs) -> Option<Inputs> {
        self.rising(clock, inputs).and_then(|(clock, inputs)| clock.enable.then_some(inputs))
    }
}

/// Marks a block as the storage primitive `name`; its constants are its parameters.
pub(crate) fn primitive(name: &str) -> Verilog {
    Verilog::Blackbox(BlackBox { name: name.into(), code: String::new() })
}

fn checked_depth(depth: usize) -> usize {
    assert!(
        depth.is_power_of_two() && (2..=1 << RamAddress::BITS).contains(&depth),
        "a memory's depth is a power of two from 2 to 65,536, not {depth}"
    );
    depth
}

/// One clock of delay. Use it as [`Reg`] or [`StateReg`].
#[derive(LogicBlock, Default)]
pub struct Register<T: Synth, const RESETS: bool> {
    /// Clock, enable and reset.
    pub clock: Signal<In, Clock>,
    /// The value for the next cycle.
    pub d: Signal<In, T>,
    /// The value in this cycle.
    pub q: Signal<Out, T>,
    _edge: Edge<T>,
}

impl<T: Synth, const RESETS: bool> Logic for Register<T, RESETS> {
    fn update(&mut self) {
        match self._edge.rising(self.clock.val(), self.d.val()) {
            Some((clock, _)) if RESETS && clock.reset => self.q.next = T::default(),
            Some((clock, d)) if clock.enable => self.q.next = d,
            _ => {}
        }
    }

    fn hdl(&self) -> Verilog {
        primitive(if RESETS { "state_register" } else { "register" })
    }
}

/// A chain of [`Reg`]s, which becomes flip-flops or one shift-register LUT per bit and 32 cycles.
#[derive(LogicBlock, Default)]
pub struct Delay<T: Synth> {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// The value going in.
    pub d: Signal<In, T>,
    /// `d` as it was `cycles` enabled cycles ago.
    pub q: Signal<Out, T>,
    cycles: Constant<U<16>>,
    _line: VecDeque<T>,
    _edge: Edge<T>,
}

impl<T: Synth> Delay<T> {
    /// A delay of at least one cycle.
    pub fn new(cycles: usize) -> Self {
        assert!(cycles > 0, "a delay lasts at least one cycle");
        Self {
            cycles: constant(cycles),
            _line: vec![T::default(); cycles - 1].into(),
            ..Self::default()
        }
    }
}

impl<T: Synth> Logic for Delay<T> {
    fn update(&mut self) {
        if let Some(d) = self._edge.enabled(self.clock.val(), self.d.val()) {
            self._line.push_back(d);
            self.q.next = self._line.pop_front().unwrap_or_default();
        }
    }

    fn hdl(&self) -> Verilog {
        primitive("delay")
    }
}

/// The contents and the write port of a memory.
#[derive(Default)]
struct Words<T> {
    words: Vec<T>,
    edge: Edge<Option<(RamAddress, T)>>,
}

impl<T: Synth> Words<T> {
    fn new(depth: usize) -> Self {
        Self { words: vec![T::default(); checked_depth(depth)], ..Self::default() }
    }

    fn read(&self, address: RamAddress) -> T {
        self.words[address.index() % self.words.len()]
    }

    fn write(&mut self, clock: Clock, write: Option<(RamAddress, T)>) {
        if let Some((address, data)) = self.edge.enabled(clock, write).flatten() {
            let depth = self.words.len();
            self.words[address.index() % depth] = data;
        }
    }
}

/// Block RAM with one write port and one read port. `read_data` follows `read_address` by one
/// cycle, and arrives too late in that cycle for more than a LUT or two before the next register.
#[derive(LogicBlock, Default)]
pub struct Ram<T: Synth> {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Stores `write_data` at `write_address` on the next tick.
    pub write_enable: Signal<In, bool>,
    /// Where to write.
    pub write_address: Signal<In, RamAddress>,
    /// What to write.
    pub write_data: Signal<In, T>,
    /// Without this, `read_data` keeps its value.
    pub read_enable: Signal<In, bool>,
    /// Where to read. A word that is being written still reads its old value.
    pub read_address: Signal<In, RamAddress>,
    /// The word read.
    pub read_data: Signal<Out, T>,
    depth: Constant<U<17>>,
    _words: Words<T>,
    _read: Edge<Option<RamAddress>>,
}

impl<T: Synth> Ram<T> {
    /// A memory of `depth` words, a power of two.
    pub fn new(depth: usize) -> Self {
        Self { depth: constant(depth), _words: Words::new(depth), ..Self::default() }
    }
}

impl<T: Synth> Logic for Ram<T> {
    fn update(&mut self) {
        let read = self.read_enable.val().then_some(self.read_address.val());
        if let Some(address) = self._read.enabled(self.clock.val(), read).flatten() {
            self.read_data.next = self._words.read(address);
        }
        let write = (self.write_address.val(), self.write_data.val());
        self._words.write(self.clock.val(), self.write_enable.val().then_some(write));
    }

    fn hdl(&self) -> Verilog {
        primitive("ram")
    }
}

/// Distributed RAM, for a few dozen words: `read_data` follows `read_address` in the same cycle.
#[derive(LogicBlock, Default)]
pub struct LutRam<T: Synth> {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Stores `write_data` at `write_address` on the next tick.
    pub write_enable: Signal<In, bool>,
    /// Where to write.
    pub write_address: Signal<In, RamAddress>,
    /// What to write.
    pub write_data: Signal<In, T>,
    /// Where to read. A word that is being written still reads its old value.
    pub read_address: Signal<In, RamAddress>,
    /// The word read.
    pub read_data: Signal<Out, T>,
    depth: Constant<U<17>>,
    _words: Words<T>,
}

impl<T: Synth> LutRam<T> {
    /// A memory of `depth` words, a power of two.
    pub fn new(depth: usize) -> Self {
        Self { depth: constant(depth), _words: Words::new(depth), ..Self::default() }
    }
}

impl<T: Synth> Logic for LutRam<T> {
    fn update(&mut self) {
        let write = (self.write_address.val(), self.write_data.val());
        self._words.write(self.clock.val(), self.write_enable.val().then_some(write));
        self.read_data.next = self._words.read(self.read_address.val());
    }

    fn hdl(&self) -> Verilog {
        primitive("lut_ram")
    }
}

/// A table: `data` follows `address` by one cycle, with the timing of a [`Ram`].
#[derive(LogicBlock, Default)]
pub struct Rom<T: Synth> {
    /// Clock and enable.
    pub clock: Signal<In, Clock>,
    /// Where to read.
    pub address: Signal<In, RamAddress>,
    /// The word read.
    pub data: Signal<Out, T>,
    contents: Vec<Constant<T>>,
    _edge: Edge<usize>,
}

impl<T: Synth> Rom<T> {
    /// A table of `contents`, whose length is a power of two.
    pub fn new(contents: impl IntoIterator<Item = T>) -> Self {
        let contents: Vec<_> = contents.into_iter().map(Constant::new).collect();
        checked_depth(contents.len());
        Self { contents, ..Self::default() }
    }
}

impl<T: Synth> Logic for Rom<T> {
    fn update(&mut self) {
        if let Some(address) = self._edge.enabled(self.clock.val(), self.address.val().index()) {
            self.data.next = self.contents[address % self.contents.len()].val();
        }
    }

    fn hdl(&self) -> Verilog {
        primitive("rom")
    }
}
