//! The printed form of a design that has one of everything.

use ferrogate_hdl::prelude::*;
use ferrogate_hdl::{Circuit, Direction};

bundle! {
    struct Sample { level: S<6>, last: bool }
}

#[derive(LogicBlock, Default)]
struct Scale {
    clock: Signal<In, Clock>,
    begin: Signal<In, S<6>>,
    end: Signal<Out, S<12>>,
    product: StateReg<S<12>>,
    factor: Constant<S<12>>,
}

impl Logic for Scale {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, product);
        self.product.d.next = (bits_signed::<12>(self.begin.val()) * self.factor.val()) >> 1;
        self.end.next = self.product.q.val();
    }
}

#[derive(LogicBlock, Default)]
struct Everything {
    clock: Signal<In, Clock>,
    sample: Signal<In, Sample>,
    address: Signal<In, U<4>>,
    scaled: [Signal<Out, S<12>>; 3],
    flags: Signal<Out, U<8>>,
    scales: [Scale; 3],
    history: Delay<Sample>,
    store: Ram<Sample>,
    scratch: LutRam<bool>,
    table: Rom<Sample>,
}

impl Logic for Everything {
    #[hdl_gen]
    fn update(&mut self) {
        clock!(self, clock, history, store, scratch, table);
        for i in 0..3 {
            self.scales[i].clock.next = self.clock.val();
            self.scales[i].begin.next = self.store.read_data.val().level >> self.address.val();
            self.scaled[i].next = self.scales[i].end.val();
        }
        self.history.d.next = self.sample.val();
        self.table.address.next = bits::<16>(self.address.val() + 1);
        self.store.write_enable.next = self.sample.val().level < -3;
        self.store.write_address.next = bits::<16>(self.address.val());
        self.store.write_data.next = self.history.q.val();
        self.store.read_enable.next = self.address.val() != 2;
        self.store.read_address.next = 5.into();
        self.scratch.write_enable.next = self.table.data.val().last;
        self.scratch.write_address.next = bits::<16>(self.address.val());
        self.scratch.write_data.next = (!self.address.val()).xor();
        self.scratch.read_address.next = bits::<16>(!self.address.val());
        self.flags.next = bits::<8>(self.address.val() + 9);
        if self.scratch.read_data.val() {
            self.flags.next = self.table.data.val().level.get_bits::<8>(self.address.val().index());
        }
    }
}

fn everything() -> Circuit {
    let scale = |factor: isize| Scale { factor: Constant::new(factor.into()), ..Scale::default() };
    let block = Everything {
        scales: [3, 3, -5].map(scale),
        history: Delay::new(3),
        store: Ram::new(8),
        scratch: LutRam::new(4),
        table: Rom::new([-1, 7].map(|level| Sample { level: level.into(), last: level > 0 })),
        ..Everything::default()
    };
    Circuit::elaborate("demo", &block).unwrap()
}

#[test]
fn the_text_is_as_recorded() {
    assert_eq!(everything().verilog(), include_str!("everything.v"));
}

#[test]
fn equal_blocks_share_a_module() {
    let verilog = everything().verilog();
    let modules: Vec<_> = verilog.lines().filter_map(|line| line.strip_prefix("module ")).collect();
    assert_eq!(modules, ["demo_scales0 (", "demo_scales2 (", "demo ("]);
}

#[test]
fn ports_are_flattened_and_take_attributes() {
    let circuit = everything();
    let outputs = circuit.ports().iter().filter(|port| port.direction == Direction::Output);
    let outputs: Vec<_> = outputs.map(|port| (port.name.as_str(), port.width)).collect();
    assert_eq!(outputs, [("scaled0", 12), ("scaled1", 12), ("scaled2", 12), ("flags", 8)]);

    let verilog = circuit
        .verilog_with_attributes(|port| (port.name == "sample_last").then(|| "KEEP = 1".into()));
    assert!(verilog.contains("  (* KEEP = 1 *)\n  input  wire sample_last,\n"));
    assert_eq!(verilog.matches("KEEP").count(), 1);
}
