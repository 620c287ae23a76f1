//! Tables and line buffers. Each ends in a register, since block RAM answers late in its cycle.

use ferrogate_function::timing::latency;
use ferrogate_hw::prelude::*;

const _: () = assert!(latency::MEMORY == 2);

/// The entry at index `a`, two cycles later.
#[derive(LogicBlock, Default)]
pub struct Table<const N: usize> {
    pub clock: Signal<In, Clock>,
    pub a: Signal<In, RamAddress>,
    pub result: Signal<Out, U<N>>,
    rom: Rom<U<N>>,
    entry: Reg<U<N>>,
}

impl<const N: usize> Table<N> {
    pub fn new(entries: impl Iterator<Item = u64>) -> Self {
        Self { rom: Rom::new(entries.map(U::wrapping)), ..Self::default() }
    }
}

impl<const N: usize> Logic for Table<N> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, rom, entry);
        self.rom.address.next = self.a.val();
        self.entry.d.next = self.rom.data.val();
        self.result.next = self.entry.q.val();
    }
}

/// What column `b` held, two cycles later. If `c` is set, `a` takes its place.
#[derive(LogicBlock, Default)]
pub struct LineBuffer<const N: usize> {
    pub clock: Signal<In, Clock>,
    pub a: Signal<In, U<N>>,
    pub b: Signal<In, RamAddress>,
    pub c: Signal<In, bool>,
    pub result: Signal<Out, U<N>>,
    line: Ram<U<N>>,
    above: Reg<U<N>>,
}

impl<const N: usize> LineBuffer<N> {
    pub fn new(columns: usize) -> Self {
        Self { line: Ram::new(columns), ..Self::default() }
    }
}

impl<const N: usize> Logic for LineBuffer<N> {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, line, above);
        self.line.write_enable.next = self.c.val();
        self.line.write_address.next = self.b.val();
        self.line.write_data.next = self.a.val();
        self.line.read_enable.next = true;
        self.line.read_address.next = self.b.val();
        self.above.d.next = self.line.read_data.val();
        self.result.next = self.above.q.val();
    }
}
