//! What rustc accepts and hardware cannot do.

use ferrogate_function::prelude::*;
use ferrogate_function::{Function, Problem};

#[kernel(map)]
fn unchecked_index(x: u8) -> u8 {
    [1, 2, 3][x as usize]
}

#[kernel(map)]
fn unchecked_divisor(a: u32, b: u32) -> u32 {
    if a != 0 { a / b } else { 0 }
}

#[kernel(map)]
fn unordered_bounds(x: f32, #[param] limit: f32) -> f32 {
    x.clamp(-limit, limit)
}

#[kernel(map)]
fn open_range(x: u8) -> u8 {
    let mut sum = 0;
    for i in 0..x {
        sum += i;
    }
    sum
}

#[kernel(map)]
fn long_loop(mut x: u8) -> u8 {
    for _ in 0..u64::MAX {
        x += 1;
    }
    x
}

#[kernel(map)]
fn factorial(x: u32) -> u32 {
    if x == 0 { 1 } else { x * factorial(x - 1) }
}

#[kernel(map)]
fn wide_index(x: u32) -> u32 {
    ((x as usize * 3) >> 4) as u32
}

#[kernel(window)]
fn even_square(x: [[u8; 2]; 2]) -> u8 {
    x[0][0]
}

#[kernel(map)]
fn many_parameters(x: u8, #[param] table: [f32; 32]) -> f32 {
    table[x as usize % 32]
}

/// The problem, once it is seen to be placed where the source reads `text`.
fn refusal<I, P, O>(function: Function<I, P, O>, text: &str) -> Problem {
    let error = function.compile().unwrap_err();
    let line = include_str!("refusals.rs").lines().nth(error.location.line as usize - 1).unwrap();
    assert!(error.location.file.ends_with("refusals.rs"), "{error}");
    assert!(line[error.location.column as usize - 1..].starts_with(text), "{error}");
    error.problem
}

#[test]
fn what_could_panic_is_refused_where_it_stands() {
    assert_eq!(
        refusal(UNCHECKED_INDEX, "[1, 2, 3]"),
        Problem::IndexOutOfRange { highest: 255, length: 3 }
    );
    assert_eq!(refusal(UNCHECKED_DIVISOR, "/ b"), Problem::DivisionByZero);
    assert_eq!(refusal(UNORDERED_BOUNDS, "clamp"), Problem::CrossedBounds);
}

#[test]
fn what_cannot_be_unrolled_is_refused_where_it_stands() {
    assert!(matches!(refusal(OPEN_RANGE, "0..x"), Problem::NotConstant(_)));
    assert!(matches!(refusal(LONG_LOOP, "0..u64::MAX"), Problem::TooLarge(_)));
    assert_eq!(refusal(FACTORIAL, "factorial(x - 1)"), Problem::Recursion("factorial"));
}

#[test]
fn what_would_differ_on_the_board_is_refused() {
    assert_eq!(refusal(WIDE_INDEX, ">> 4"), Problem::WideIndex);
}

#[test]
fn a_signature_that_no_job_can_carry_is_refused_at_its_name() {
    assert!(matches!(refusal(EVEN_SQUARE, "even_square"), Problem::BadSquare(_)));
    assert_eq!(
        refusal(MANY_PARAMETERS, "many_parameters"),
        Problem::TooManyParameters { words: 32, room: 24 }
    );
}
