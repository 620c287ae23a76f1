//! What elaboration refuses, and that it says where and why.

use ferrogate_hdl::prelude::*;
use ferrogate_hdl::{Circuit, Error, Problem};

/// Declares `Subject` with these fields and this kernel, and gives the reason for refusing it.
macro_rules! refusal {
    ({ $($field:ident: $Field:ty),* } $($kernel:tt)*) => {{
        #[derive(LogicBlock, Default)]
        struct Subject { $($field: $Field),* }

        impl Logic for Subject {
            $($kernel)*
        }
        Circuit::elaborate("top", &Subject::default()).unwrap_err()
    }};
}

type Input<T = U<8>> = Signal<In, T>;
type Output<T = U<8>> = Signal<Out, T>;

#[derive(LogicBlock, Default)]
struct Relay<T: Synth = U<8>> {
    a: Input<T>,
    y: Output<T>,
}

impl<T: Synth> Logic for Relay<T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.y.next = self.a.val();
    }
}

bundle! {
    struct Pair { low: U<8>, high: U<8> }
}

fn assigning(signal: &str, problem: Problem) -> Problem {
    Problem::Assigning(signal.into(), problem.into())
}

#[test]
fn a_latch() {
    let error = refusal!({ a: Input, y: Output }
    #[hdl_gen] fn update(&mut self) {
        if self.a.val().any() {
            self.y.next = self.a.val();
        }
    });
    assert_eq!(
        error.to_string(),
        "in `top`: `y` is assigned on some paths only, which makes a latch; assign a default first"
    );
    let error = refusal!({ a: Input, kept: Signal<Local, U<8>>, y: Output }
    #[hdl_gen] fn update(&mut self) {
        if self.a.val().any() {
            self.kept.next = self.a.val();
        }
        self.y.next = self.kept.val();
    });
    assert_eq!(error.problem, Problem::Latch("kept".into()));
}

#[test]
fn an_undriven_field_or_input() {
    let error = refusal!({ a: Input, y: Output<Pair> }
    #[hdl_gen] fn update(&mut self) {
        self.y.next.low = self.a.val();
    });
    assert_eq!(error.problem, Problem::Undriven("y_high".into()));
    let error = refusal!({ relay: Relay, y: Output }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.relay.y.val();
    });
    assert_eq!(error.problem, Problem::Undriven("relay_a".into()));
}

#[test]
fn two_links_to_one_signal() {
    #[derive(LogicInterface, Default)]
    struct Bus {
        data: Output,
    }
    #[derive(LogicBlock, Default)]
    struct Driver {
        bus: Bus,
    }
    impl Logic for Driver {
        #[hdl_gen]
        fn update(&mut self) {
            self.bus.data.next = 1.into();
        }
    }
    let error = refusal!({ bus: Bus, drivers: [Driver; 2] }
    #[hdl_gen] fn update(&mut self) {
        Bus::link(&mut self.bus, &mut self.drivers[0].bus);
        Bus::link(&mut self.bus, &mut self.drivers[1].bus);
    });
    assert_eq!(error.problem, Problem::DoubleDriver("bus_data".into()));
}

#[test]
fn reading_what_would_be_stale() {
    let error = refusal!({ y: Output }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.y.val() + 1;
    });
    assert_eq!(error.problem, Problem::ReadBeforeWrite("y".into()));
    let error = refusal!({ a: Input, relay: Relay, y: Output }
    #[hdl_gen] fn update(&mut self) {
        self.relay.a.next = self.a.val();
        self.y.next = self.relay.a.val();
    });
    assert_eq!(error.problem, Problem::ReadsChildInput("relay_a".into()));
}

#[test]
fn writing_what_another_block_drives() {
    let error = refusal!({ a: Input }
    #[hdl_gen] fn update(&mut self) {
        self.a.next = 0.into();
    });
    assert_eq!(error.problem, Problem::NotWritable("a".into()));
    let error = refusal!({ relay: Relay }
    #[hdl_gen] fn update(&mut self) {
        self.relay.y.next = 0.into();
    });
    assert_eq!(error.problem, Problem::NotWritable("relay_y".into()));
}

#[test]
fn a_loop_through_sub_blocks() {
    let error = refusal!({ first: Relay, second: Relay }
    #[hdl_gen] fn update(&mut self) {
        self.first.a.next = self.second.y.val() + 1;
        self.second.a.next = self.first.y.val();
    });
    let ports = ["first.a", "second.y", "second.a", "first.y"];
    assert_eq!(error.problem, Problem::Loop(ports.map(String::from).into()));
}

#[test]
fn one_field_may_feed_another_of_the_same_bundle() {
    #[derive(LogicBlock, Default)]
    struct Folded {
        a: Input,
        y: Output,
        relay: Relay<Pair>,
    }
    impl Logic for Folded {
        #[hdl_gen]
        fn update(&mut self) {
            self.relay.a.next.low = self.a.val();
            self.relay.a.next.high = self.relay.y.val().low;
            self.y.next = self.relay.y.val().high;
        }
    }
    let circuit = Circuit::elaborate("top", &Folded::default()).unwrap();
    assert_eq!(circuit.netlist().find("y").unwrap(), circuit.netlist().find("a").unwrap());
}

#[test]
fn a_gated_or_second_tick() {
    let error = refusal!({ clock: Input<Clock>, held: Reg<bool> }
    #[hdl_gen] fn update(&mut self) {
        dff_setup!(self, clock, held);
        self.held.clock.next.tick = self.clock.val().tick && self.clock.val().enable;
    });
    assert_eq!(error, Error { instance: "top.held".into(), problem: Problem::DerivedTick });
    let error = refusal!({ clocks: [Input<Clock>; 2], held: [Reg<bool>; 2] }
    #[hdl_gen] fn update(&mut self) {
        for i in 0..2 {
            self.held[i].clock.next = self.clocks[i].val();
            self.held[i].d.next = true;
        }
    });
    assert_eq!(error, Error { instance: "top.held1".into(), problem: Problem::DerivedTick });
}

#[test]
fn a_tick_as_data_or_through_an_output() {
    let error = refusal!({ clock: Input<Clock>, held: Reg<bool> }
    #[hdl_gen] fn update(&mut self) {
        clock!(self, clock, held);
        self.held.d.next = !self.clock.val().tick;
    });
    assert_eq!(error.problem, Problem::StrayTick("d".into()));
    let error = refusal!({ clock: Input<Clock>, relay: Relay<Clock>, held: Reg<bool> }
    #[hdl_gen] fn update(&mut self) {
        self.relay.a.next = self.clock.val();
        self.held.clock.next = self.relay.y.val();
        self.held.d.next = true;
    });
    let problem = Problem::StrayTick("y_tick".into());
    assert_eq!(error, Error { instance: "top.relay".into(), problem });
}

#[test]
fn a_slice_outside_its_word() {
    let error = refusal!({ a: Input, y: Output<U<4>> }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.a.val().get_bits::<4>(5);
    });
    let problem = Problem::SliceOutOfRange { offset: 5, width: 4, available: 8 };
    assert_eq!(error.problem, assigning("y", problem));
}

#[test]
fn a_literal_that_does_not_fit() {
    let error = refusal!({ a: Input, y: Output<bool> }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.a.val() < 256;
    });
    let problem = Problem::LiteralTooWide { literal: 256, target: "U<8>".into() };
    assert_eq!(error.problem, assigning("y", problem));
    let error = refusal!({ a: Input<S<8>>, y: Output<S<8>> }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.a.val() + 128;
    });
    let problem = Problem::LiteralTooWide { literal: 128, target: "S<8>".into() };
    assert_eq!(error.problem, assigning("y", problem));
}

#[test]
fn a_rust_constant() {
    const STEP: usize = 3;
    let error = refusal!({ a: Input, y: Output }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.a.val() + STEP;
    });
    assert_eq!(error.problem, Problem::UnknownName("STEP".into()));
}

#[test]
fn a_run_time_index_or_arithmetic_on_one() {
    let error = refusal!({ a: [Input; 2], pick: Input<U<1>>, y: Output }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.a[self.pick.val().index()].val();
    });
    assert_eq!(error.problem, assigning("y", Problem::RunTimeIndex("pick.val().index()".into())));
    let error = refusal!({ a: Input, pick: Input<U<2>>, y: Output<U<2>> }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.a.val().get_bits::<2>(2 * self.pick.val().index());
    });
    assert_eq!(error.problem, assigning("y", Problem::IndexArithmetic));
}

#[test]
fn a_loop_variable_that_hides_a_signal() {
    let error = refusal!({ lane: Input, y: [Output; 2] }
    #[hdl_gen] fn update(&mut self) {
        for lane in 0..2 {
            self.y[lane].next = self.lane.val();
        }
    });
    assert_eq!(error.problem, Problem::ShadowedField("lane".into()));
}

#[test]
fn a_word_of_rust_hdls_own() {
    let error = Circuit::elaborate("top", &Relay::<Bits<8>>::default()).unwrap_err();
    assert_eq!(error.problem, Problem::UnsupportedType("a".into()));
}

#[test]
fn storage_without_a_size() {
    let blocks: [&dyn Block; 4] = [
        &Ram::<bool>::default(),
        &LutRam::<bool>::default(),
        &Rom::<bool>::default(),
        &Delay::<bool>::default(),
    ];
    for block in blocks {
        assert_eq!(Circuit::elaborate("top", block).unwrap_err().problem, Problem::Sizeless);
    }
}

#[test]
fn hand_written_verilog() {
    #[derive(LogicBlock, Default)]
    struct Foreign {
        y: Output,
    }
    impl Logic for Foreign {
        fn update(&mut self) {}

        fn hdl(&self) -> Verilog {
            Verilog::Custom("assign y = 0;".into())
        }
    }
    let error = refusal!({ parts: [Foreign; 2], y: Output }
    #[hdl_gen] fn update(&mut self) {
        self.y.next = self.parts[1].y.val();
    });
    assert_eq!(error, Error { instance: "top.parts0".into(), problem: Problem::Opaque });
}

#[test]
fn ports_that_flatten_to_one_name() {
    let error = refusal!({ a: Input<Pair>, a_low: Output }
    #[hdl_gen] fn update(&mut self) {
        self.a_low.next = self.a.val().low;
    });
    assert_eq!(error.problem, Problem::DuplicatePort("a_low".into()));
}
