//! The names in rust-hdl's syntax tree, which are source text with `$` for `.` and `::`.

use crate::error::Problem;

/// Binary operators from the loosest to the tightest, as in Rust.
const PRECEDENCE: [&[&str]; 6] =
    [&["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];

/// `text` as a probe names it: `lanes[i+1]$sum` becomes `lanes$3$sum`. `lookup` gives the value
/// of a name inside an index.
pub fn resolve(text: &str, lookup: &dyn Fn(&str) -> Option<i128>) -> Result<String, Problem> {
    let mut path: String = text.split_whitespace().collect();
    while let Some(close) = path.find(']') {
        let open = path[..close].rfind('[').ok_or_else(|| Problem::UnknownName(text.into()))?;
        let index = &path[open + 1..close];
        let value = evaluate(index, lookup).ok_or_else(|| Problem::RunTimeIndex(dotted(index)))?;
        path.replace_range(open..=close, &format!("${value}"));
    }
    Ok(path)
}

/// A path as the kernel's author would write it.
pub fn dotted(path: &str) -> String {
    path.replace('$', ".")
}

/// A path as one identifier: `m_axi$0$awaddr` becomes `m_axi0_awaddr`.
pub fn flattened(path: &str) -> String {
    let mut name = String::with_capacity(path.len());
    let is_index = |c: char| c.is_ascii_digit();
    for part in path.split('$') {
        if !name.is_empty() && (name.ends_with(is_index) || !part.starts_with(is_index)) {
            name.push('_');
        }
        name.push_str(part);
    }
    name
}

/// The value of a Rust integer literal.
pub fn integer(text: &str) -> Option<i128> {
    let digits = text.split(['u', 'i']).next()?.replace(['_', ' '], "");
    match digits.split_at_checked(2) {
        Some(("0x", digits)) => i128::from_str_radix(digits, 16).ok(),
        Some(("0o", digits)) => i128::from_str_radix(digits, 8).ok(),
        Some(("0b", digits)) => i128::from_str_radix(digits, 2).ok(),
        _ => digits.parse().ok(),
    }
}

/// Arithmetic on integers that are known during elaboration.
pub fn apply(operator: &str, a: i128, b: i128) -> Option<i128> {
    match operator {
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "&" => Some(a & b),
        "<<" => a.checked_shl(b.try_into().ok()?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        _ => None,
    }
}

fn evaluate(text: &str, lookup: &dyn Fn(&str) -> Option<i128>) -> Option<i128> {
    let outside_parentheses =
        |at: usize| text[..at].matches('(').count() == text[..at].matches(')').count();
    for operators in PRECEDENCE {
        let uses = operators.iter().flat_map(|operator| text.match_indices(operator));
        if let Some((at, operator)) = uses.filter(|&(at, _)| outside_parentheses(at)).max() {
            let (left, right) = (&text[..at], &text[at + operator.len()..]);
            return apply(operator, evaluate(left, lookup)?, evaluate(right, lookup)?);
        }
    }
    match text.strip_prefix('(') {
        Some(inner) => evaluate(inner.strip_suffix(')')?, lookup),
        None => integer(text).or_else(|| lookup(text)),
    }
}
