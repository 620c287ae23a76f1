//! Writes one random kernel function for each seed in `RANDOM_KERNELS`.

mod expression;

use std::path::Path;
use std::{env, fs};

use rand::SeedableRng;
use rand_pcg::Pcg64;

use self::expression::{Generator, NUMBERS, SCALARS, Variable};

const DEFAULT_SEEDS: &str = "0..40";

fn main() {
    println!("cargo::rerun-if-env-changed=RANDOM_KERNELS");
    let seeds = env::var("RANDOM_KERNELS").unwrap_or(DEFAULT_SEEDS.into());
    let seeds = seeds
        .split_once("..")
        .and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    let seeds = seeds.expect("RANDOM_KERNELS is a range such as 0..40");

    let functions: String = seeds.clone().map(kernel).collect();
    let list: String = seeds.map(|seed| format!("KERNEL{seed}.compile(),\n")).collect();
    let text = format!(
        "use ferrogate_function::prelude::*;
        use ferrogate_function::{{Compiled, Error}};
        {functions}
        pub fn kernels() -> Vec<Result<&'static Compiled, Error>> {{ vec![{list}] }}"
    );
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("kernels.rs"), text).unwrap();
}

fn kernel(seed: u64) -> String {
    let mut draw = Generator { random: Pcg64::seed_from_u64(seed), variables: Vec::new() };
    let form = draw.one_of(&[
        "map", "map", "map", "map", "window", "window", "fold", "fold", "sum", "max", "argmax",
    ]);
    let result =
        draw.one_of(if ["sum", "max", "argmax"].contains(&form) { NUMBERS } else { &SCALARS });

    let mut arguments = Vec::new();
    if form == "fold" {
        arguments.push(format!("state: {result}"));
        draw.declare("state", result);
    }
    for name in ["a", "b"].into_iter().take(draw.below(2) + 1) {
        arguments.push(draw.input(name, form == "window"));
    }
    for (marker, name, ty) in
        [("param", "p", draw.one_of(&SCALARS)), ("column", "x", "u32"), ("row", "y", "u32")]
    {
        if draw.below(if marker == "param" { 2 } else { 8 }) == 0 {
            arguments.push(format!("#[{marker}] {name}: {ty}"));
            draw.declare(name, ty);
        }
    }
    let statements: String =
        (0..draw.below(4)).map(|number| draw.statement(number, result)).collect();
    // The latest variable always counts, so that few kernels fold to a constant.
    let latest = draw.variables.last().cloned().expect("a kernel has an input");
    let (value, latest) = (draw.operation(result, 3), latest.converted(result));
    let combine = if result == "f32" { "+" } else { "^" };
    let value = if draw.below(3) == 0 { value } else { format!("({value} {combine} {latest})") };
    format!(
        "#[kernel({form})]\nfn kernel{seed}({}) -> {result} {{\n{statements}{value}\n}}\n\n",
        arguments.join(", ")
    )
}

impl Generator {
    fn declare(&mut self, name: &str, ty: &'static str) {
        self.variables.push(Variable { name: name.into(), ty });
    }

    fn input(&mut self, name: &str, is_window: bool) -> String {
        let (ty, length) = (self.one_of(&SCALARS), self.below(6) + 1);
        let (argument, elements) = match self.below(3) {
            0 if is_window => (
                format!("[[{ty}; 3]; 3]"),
                (0..9).map(|i| format!("{name}[{}][{}]", i / 3, i % 3)).collect(),
            ),
            1 if is_window => {
                (format!("[{ty}; {length}]"), (0..length).map(|i| format!("{name}[{i}]")).collect())
            }
            _ => (ty.into(), vec![name.to_owned()]),
        };
        elements.iter().for_each(|element| self.declare(element, ty));
        format!("{name}: {argument}")
    }

    /// Declares a variable, and perhaps changes it or returns early.
    fn statement(&mut self, number: usize, result: &'static str) -> String {
        let (name, ty) = (format!("v{number}"), self.one_of(&SCALARS));
        let declaration = format!("let mut {name} = {};\n", self.operation(ty, 2));
        self.declare(&name, ty);
        let (condition, value) = (self.operation("bool", 2), self.operation(ty, 2));
        let change = match self.below(6) {
            0 => format!("if {condition} {{ return {}; }}\n", self.expression(result, 1)),
            1 => format!("if {condition} {{ {name} = {value}; }}\n"),
            2 => {
                let jump = self.one_of(&["break", "continue"]);
                format!(
                    "for i in 0..3 {{ if i > 0 && {condition} {{ {jump}; }} {name} = {value}; }}\n"
                )
            }
            _ => String::new(),
        };
        declaration + &change
    }
}
