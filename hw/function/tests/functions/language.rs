//! Control flow, compound values, constants and helpers.

use ferrogate_function::graph::Op;
use ferrogate_function::prelude::*;

use crate::{agreeing, compiled, one_lane};

const LIMIT: i32 = 1000;
const SQUARES: [(u16, i8); 100] = {
    let (mut table, mut i) = ([(0, 0); 100], 0);
    while i < 100 {
        table[i] = ((i * i) as u16, 50 - i as i8);
        i += 1;
    }
    table
};

#[derive(Clone, Copy, Data)]
pub struct Affine {
    enabled: bool,
    scale: i16,
    offset: i64,
    shifts: [u8; 3],
}

#[derive(Clone, Copy)]
struct Span {
    low: i32,
    high: i32,
}

#[derive(Clone, Copy)]
struct Pair(i32, i32);

mod elsewhere {
    use super::*;

    #[kernel]
    pub fn widen(span: Span, x: i32) -> Span {
        if x < span.low {
            return Span { low: x, ..span };
        }
        let Span { low, high } = span;
        Span { high: high.max(x), low }
    }
}

#[kernel(map)]
#[expect(clippy::needless_late_init, reason = "that is under test")]
pub fn classify(x: i32, flag: bool) -> i32 {
    let class;
    match (x, flag) {
        (i32::MIN, _) => return -1,
        (0 | 1 | LIMIT, true) => class = 1,
        (small @ -2..=2, _) if small != 0 => class = 10 * small,
        (..0, false) => {
            if x % 2 == 0 {
                return x / 2;
            }
            class = 3;
        }
        _ => class = if flag || x > LIMIT && x & 4 == 0 { 4 } else { 5 },
    }
    let x = class + 100;
    x * x
}

#[kernel(map)]
fn search(word: u32) -> u32 {
    const GROUPS: u32 = 8;
    let mut found = 0;
    for group in (0..GROUPS).rev() {
        let digit = word >> (4 * group) & 15;
        if digit == 0 {
            continue;
        }
        for bit in (0..=3).step_by(3) {
            if digit >> bit & 1 == 0 {
                break;
            }
            found += 1;
        }
        if digit == 7 {
            return found + 1000;
        }
        if digit < 3 {
            break;
        }
        found <<= 1;
    }
    found
}

#[kernel(window)]
pub fn median(mut x: [i32; 5]) -> i32 {
    for end in (1..x.len()).rev() {
        for i in 0..end {
            let Pair(low, high) = Pair(x[i].min(x[i + 1]), x[i].max(x[i + 1]));
            x[i] = low;
            x[i + 1] = high;
        }
    }
    x[2]
}

#[kernel(window)]
fn spread(x: [i32; 3]) -> i32 {
    let mut span = Span { low: x[0], high: x[0] };
    for value in x {
        span = elsewhere::widen(span, value);
    }
    span.high -= span.low;
    span.high
}

#[kernel(window)]
fn most_common(x: [u8; 4]) -> u32 {
    let mut counts = [[0_u8; 2]; 3];
    for (value, weight) in x.into_iter().zip(1..5) {
        counts[value as usize % 3][(value >> 7) as usize] += weight;
    }
    let [a, b, _] = counts;
    u32::from(counts[x[0].min(2) as usize][0]) << 8 | u32::from(a == b)
}

#[kernel(map)]
pub fn look_up(x: i32) -> i32 {
    if (0..100).contains(&x) {
        let (square, slope) = SQUARES[x as usize];
        square as i32 * slope as i32
    } else {
        [3, -4, 5][(x as u32 % 3) as usize]
    }
}

#[kernel(map)]
pub fn affine(
    x: i16,
    #[param] first: u8,
    #[param] map: Affine,
    #[param] turn: Complex<i16>,
) -> i64 {
    let y = (x as i64 * map.scale as i64 + map.offset) >> map.shifts[2];
    if map.enabled { y } else { (turn.re - turn.im) as i64 + first as i64 }
}

#[kernel(map)]
#[expect(clippy::unnecessary_cast, reason = "that is under test")]
fn inferred(x: u64) -> u64 {
    // Each literal has the type that rustc gives it, which only its later use decides.
    let (mut byte, wide) = (200, 1 << 40);
    byte += 100;
    let short = 1 << 31;
    x / wide + u64::from(byte + x as u8) + (short >> 31) as u64 + 3_000_000_000 as u64
}

agreeing! {
    matches_guards_and_early_returns: CLASSIFY,
    loops_with_break_and_continue: SEARCH,
    a_sorting_network: MEDIAN,
    structs_and_helpers: SPREAD,
    arrays_indexed_by_a_value: MOST_COMMON,
    tables: LOOK_UP,
    parameters_of_every_size: AFFINE,
    literals_without_a_suffix: INFERRED,
}

#[test]
fn a_constant_table_is_a_rom_for_each_field() {
    let graph = &one_lane(LOOK_UP).graph;
    assert_eq!(
        graph.live().into_iter().filter(|&it| matches!(graph[it], Op::Lookup(..))).count(),
        2
    );
}

#[test]
fn integers_wrap_in_every_profile() {
    #[kernel]
    fn overflowing(x: i8) -> [i8; 5] {
        [x - 1, -x, x.abs(), x << 9, x.pow(3)]
    }
    assert_eq!(overflowing(i8::MIN), [127, -128, -128, 0, 0]);
}

#[test]
fn what_the_result_does_not_need_costs_nothing() {
    #[kernel(map)]
    fn wasteful(x: u8) -> u8 {
        let (wide, unused) = (x as u64 + (2 + 3) * 4, x as f32 / 3.0);
        if wide > 1000 { unused as u8 } else { (wide * (20 + x as u64)) as u8 }
    }
    let graph = &one_lane(WASTEFUL).graph;
    let arithmetic = graph.live().into_iter().filter(|&it| graph[it].is_arithmetic());
    let found: Vec<_> = arithmetic.map(|it| (graph[it].name(), graph.int(it).bits)).collect();
    assert_eq!(found, [("addition", 8), ("multiplication", 8)]);
}

#[test]
fn a_changed_function_has_another_fingerprint() {
    macro_rules! fingerprint {
        ($T:ident, $step:expr) => {{
            #[kernel(map)]
            fn add(x: $T) -> $T {
                x + $step
            }
            compiled(ADD).fingerprint
        }};
    }
    assert_eq!(fingerprint!(u8, 1), fingerprint!(u8, 1));
    assert_ne!(fingerprint!(u8, 1), fingerprint!(u8, 2));
    assert_ne!(fingerprint!(u8, 1), fingerprint!(i8, 1));
}
