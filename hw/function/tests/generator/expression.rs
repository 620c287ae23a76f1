//! Random expressions of a given type. None can panic, and none looks at the bits of a NaN.

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64;

/// Floats come thrice, since they have the most corners.
pub const SCALARS: [&str; 12] =
    ["bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f32", "f32"];
pub const NUMBERS: &[&str] = SCALARS.split_at(1).1;
const INTEGERS: &[&str] = NUMBERS.split_at(8).0;

// In these, T is an operand of the result's type, B a `bool`, N one of a number type, I one of an
// integer type, U a `u32`, K a literal, and P a positive literal. # is the result's type.
const ANY_INTEGER: &[&str] = &[
    "(T + T)",
    "(T - T)",
    "(T + T - T + T)",
    "(T * T)",
    "(T * K)",
    "(T & T)",
    "(T & K)",
    "(T | T)",
    "(T ^ T)",
    "(!T)",
    "(T << I)",
    "(T >> I)",
    "(T << P)",
    "(T >> P)",
    "(T / P)",
    "(T % P)",
    "(T / (T & 127).max(1))",
    "(T % (T | 1).max(1))",
    "T.min(T)",
    "T.max(T)",
    "T.clamp(1, P)",
    "T.pow(2)",
    "T.saturating_add(T)",
    "T.saturating_sub(T)",
    "T.wrapping_neg()",
    "T.rotate_left(U)",
    "T.rotate_right(U)",
    "(T.abs_diff(T) as #)",
    "(T.count_ones() as #)",
    "(T.leading_zeros() as #)",
    "(N as #)",
    "(N as #)",
    "(N as #)",
    "(B as #)",
    "[T, T, T][(U % 3) as usize]",
    "[K, K, K, K, K, K, K, K, K, K, K][(U & 15).min(10) as usize]",
    "(match T { 0 => T, 1 | 2 => K, 3..=100 => T, _ => K })",
];
const SIGNED: &[&str] = &[
    "(-T)",
    "T.abs()",
    "T.signum()",
    "T.saturating_abs()",
    "T.saturating_neg()",
    "(T / -3)",
    "(T.unsigned_abs() as #)",
];
const UNSIGNED: &[&str] = &["T.isqrt()"];
const UP_TO_32_BITS: &[&str] = &["T.saturating_mul(T)"];
const FLOAT: &[&str] = &[
    "(T + T)",
    "(T - T)",
    "(T * T)",
    "(T / T)",
    "(T / K)",
    "(-T)",
    "T.abs()",
    "T.min(T)",
    "T.max(T)",
    "T.clamp(-0.0, 2.5)",
    "T.sqrt()",
    "T.recip()",
    "T.floor()",
    "T.ceil()",
    "T.round()",
    "T.trunc()",
    "T.copysign(T.max(-1.0))",
    "(I as f32)",
    "(I as f32)",
    "f32::from_bits(U)",
];
const BOOL: &[&str] = &[
    "(N < N)",
    "(N <= N)",
    "(N > N)",
    "(N >= N)",
    "(N == N)",
    "(N != N)",
    "(T && T)",
    "(T || T)",
    "(T ^ T)",
    "(!T)",
    "(N as f32).is_finite()",
    "(N as f32).is_nan()",
];
const CHOICE: &str = "(if B { T } else { T })";
const FLOAT_LITERALS: &[&str] =
    &["0.0", "-0.0", "1.0", "0.25", "-3.5", "0.1", "1e-40", "1.7014118e38", "3e38", "255.5"];

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: &'static str,
}

impl Variable {
    pub fn converted(&self, to: &str) -> String {
        let Self { name, ty: from } = self;
        match (*from, to) {
            _ if *from == to => name.clone(),
            (_, "bool") => format!("({name} > (1 as {from}))"),
            ("bool", _) => format!("({name} as u8 as {to})"),
            _ => format!("({name} as {to})"),
        }
    }
}

pub struct Generator {
    pub random: Pcg64,
    pub variables: Vec<Variable>,
}

impl Generator {
    pub fn below(&mut self, end: usize) -> usize {
        self.random.random_range(0..end)
    }

    pub fn one_of(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.random).expect("there are choices")
    }

    pub fn expression(&mut self, ty: &'static str, depth: usize) -> String {
        match self.below(10) {
            0 => self.literal(ty),
            4.. if depth > 0 => self.operation(ty, depth),
            _ => {
                let mut candidates: Vec<_> =
                    self.variables.iter().filter(|it| it.ty == ty).collect();
                if candidates.is_empty() || self.random.random_ratio(1, 4) {
                    candidates = self.variables.iter().collect();
                }
                let chosen = candidates.choose(&mut self.random).expect("a kernel has an input");
                chosen.converted(ty)
            }
        }
    }

    pub fn operation(&mut self, ty: &'static str, depth: usize) -> String {
        let templates = match ty {
            "bool" => BOOL.to_vec(),
            "f32" => FLOAT.to_vec(),
            _ => {
                let by_sign = if ty.starts_with('i') { SIGNED } else { UNSIGNED };
                [ANY_INTEGER, by_sign, if ty.ends_with("64") { &[] } else { UP_TO_32_BITS }]
                    .concat()
            }
        };
        let template = if self.below(10) == 0 { CHOICE } else { self.one_of(&templates) };
        let (number, integer) = (self.one_of(NUMBERS), self.one_of(INTEGERS));
        let fill = |symbol| match symbol {
            'T' => self.expression(ty, depth - 1),
            'B' => self.expression("bool", depth - 1),
            'N' => self.expression(number, depth - 1),
            'I' => self.expression(integer, depth - 1),
            'U' => self.expression("u32", depth - 1),
            'K' => self.literal(ty),
            'P' => self.one_of(&["1", "2", "3", "7", "8", "10", "31", "64", "100"]).into(),
            '#' => ty.into(),
            other => other.into(),
        };
        template.chars().map(fill).collect()
    }

    fn literal(&mut self, ty: &str) -> String {
        match (ty, self.below(8)) {
            ("bool", _) => self.random.random::<bool>().to_string(),
            ("f32", 0) => {
                self.one_of(&["f32::NAN", "f32::INFINITY", "f32::MIN", "f32::MIN_POSITIVE"]).into()
            }
            ("f32", _) => format!("({}_f32)", self.one_of(FLOAT_LITERALS)),
            (_, 0) => format!("{ty}::MIN"),
            (_, 1) => format!("{ty}::MAX"),
            (_, 2..=4) => format!("({}_i64 as {ty})", self.random.random_range(-4..=9)),
            _ => format!("({}_i64 as {ty})", self.random.random::<i64>() >> self.below(64)),
        }
    }
}
