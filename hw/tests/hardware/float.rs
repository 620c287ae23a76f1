//! The float units against the host's arithmetic, bit for bit.

use std::collections::{BTreeSet, VecDeque};

use ferrogate_hdl::Circuit;
use ferrogate_hdl::prelude::Block;
use ferrogate_hw::float::{FloatAdd, FloatDivide, FloatMultiply};
use ferrogate_sim::{Engine, Wire};
use rand::prelude::*;
use rand_pcg::Pcg64;

use crate::operands;

/// The three wires of a float.
struct FloatPort([Wire; 3]);

impl FloatPort {
    fn new(engine: &Engine, port: &str) -> Self {
        let wire = |field| engine.wire(&format!("{port}_{field}")).unwrap();
        Self(["sign", "exponent", "fraction"].map(wire))
    }

    fn set(&self, engine: &mut Engine, value: f32) {
        let bits = u64::from(value.to_bits());
        for (wire, field) in
            self.0.into_iter().zip([bits >> 31, bits >> 23 & 255, bits & 0x7f_ffff])
        {
            engine.set(wire, field);
        }
    }

    fn get(&self, engine: &Engine) -> f32 {
        let [sign, exponent, fraction] = self.0.map(|wire| engine.get(wire) as u32);
        f32::from_bits(sign << 31 | exponent << 23 | fraction)
    }
}

/// The kinds of result that the seeded pairs must reach for a pass to mean something.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Corner {
    Nan,
    Overflow,
    NegativeZero,
    Subnormal,
    TieUp,
    TieDown,
}

impl Corner {
    fn of(rounded: f32, exact: f64) -> Option<Self> {
        let ties_with = |other: f32| (f64::from(rounded) + f64::from(other)) / 2.0 == exact;
        match rounded {
            _ if rounded.is_nan() => Some(Self::Nan),
            _ if rounded.is_infinite() => exact.is_finite().then_some(Self::Overflow),
            _ if ties_with(rounded.next_down()) => Some(Self::TieUp),
            _ if ties_with(rounded.next_up()) => Some(Self::TieDown),
            _ if rounded.is_subnormal() => Some(Self::Subnormal),
            _ => (rounded == 0.0 && rounded.is_sign_negative()).then_some(Self::NegativeZero),
        }
    }
}

/// Feeds `unit` a new pair on every clock: all pairs of landmarks, then the seeded ones.
fn check(unit: &dyn Block, latency: usize, host: fn(f32, f32) -> f32, exact: fn(f64, f64) -> f64) {
    let count = operands::count();
    let mut engine = Engine::new(&Circuit::elaborate("unit", unit).unwrap()).unwrap();
    let [a_port, b_port, result_port] =
        ["a", "b", "result"].map(|port| FloatPort::new(&engine, port));

    let landmarks = operands::landmarks();
    let fixed = landmarks.iter().flat_map(|&a| landmarks.iter().map(move |&b| (a, b)));
    let mut rng = Pcg64::seed_from_u64(754);
    let mut corners = BTreeSet::new();
    let seeded = std::iter::repeat_with(|| operands::pair(&mut rng))
        .take(count)
        .inspect(|&(a, b)| corners.extend(Corner::of(host(a, b), exact(a.into(), b.into()))));
    let padding = std::iter::repeat_n((0.0, 0.0), latency - 1);

    let mut under_way = VecDeque::new();
    for (a, b) in fixed.chain(seeded).chain(padding) {
        a_port.set(&mut engine, a);
        b_port.set(&mut engine, b);
        engine.tick();
        under_way.push_back((a, b));
        if under_way.len() == latency {
            let (a, b) = under_way.pop_front().unwrap();
            let (result, expected) = (result_port.get(&engine), host(a, b));
            assert!(
                result.to_bits() == expected.to_bits() || (result.is_nan() && expected.is_nan()),
                "{a:e} and {b:e} gave {result:e}, not {expected:e}"
            );
        }
    }
    assert_eq!(corners.len(), 6, "{count} pairs reached only {corners:?}");
}

#[test]
fn sums_match_the_host() {
    check(&FloatAdd::default(), FloatAdd::LATENCY, |a, b| a + b, |a, b| a + b);
}

#[test]
fn products_match_the_host() {
    check(&FloatMultiply::default(), FloatMultiply::LATENCY, |a, b| a * b, |a, b| a * b);
}

#[test]
fn quotients_match_the_host() {
    check(&FloatDivide::default(), FloatDivide::LATENCY, |a, b| a / b, |a, b| a / b);
}
