//! The methods that a kernel function may call, and advice on some that it may not.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::{ExprMethodCall, Result};

use crate::refuse;

/// Those that mean the same in every build, by the number of their arguments.
const PLAIN: [&str; 3] = [
    "signum unsigned_abs wrapping_abs wrapping_neg saturating_abs saturating_neg isqrt count_ones \
     leading_zeros sqrt recip floor ceil round trunc is_nan is_finite is_infinite is_sign_negative \
     to_bits len into_iter rev enumerate",
    "wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem wrapping_shl wrapping_shr \
     wrapping_pow saturating_add saturating_sub saturating_mul abs_diff rotate_left rotate_right \
     copysign zip step_by",
    "clamp",
];

/// The function that takes the method's place, if the build could change what it means.
pub fn replacement(call: &ExprMethodCall) -> Result<Option<TokenStream>> {
    let (method, span) = (&call.method, call.method.span());
    let (name, arguments) = (method.to_string(), call.args.len());
    let function = match (name.as_str(), arguments) {
        ("abs", 0) => quote_spanned!(span=> Abs::#method),
        ("pow", 1) => quote_spanned!(span=> Pow::#method),
        ("min" | "max", 1) => quote_spanned!(span=> Order::#method),
        ("conj" | "norm_sqr", 0) => quote_spanned!(span=> #method),
        _ if PLAIN.get(arguments).is_some_and(|all| all.split(' ').any(|it| it == name)) => {
            return Ok(None);
        }
        _ => return refuse(method, format!("hardware has no `{name}`; {}", advice(&name))),
    };
    Ok(Some(quote_spanned!(span=> __kernel::arithmetic::#function)))
}

fn advice(method: &str) -> &'static str {
    match method {
        "sin" | "cos" | "tan" | "sin_cos" => "call the helper `sin_cos(x)`",
        "atan" | "atan2" | "arg" => "call the helper `atan2(y, x)`",
        "ln" | "log" | "log2" | "log10" => "call the helper `log2(x)`, and scale its result",
        "exp" | "exp2" | "powf" => "scale the argument, and call the helper `exp2(x)`",
        "powi" => "multiply, as in `x * x`",
        "mul_add" => "write `a * b + c`, which rounds twice",
        "norm" | "hypot" => "write `z.norm_sqr().sqrt()`",
        "scale" | "unscale" => "write `z * factor` or `z / divisor`",
        "into" | "try_into" => "convert with `as`",
        "iter" | "copied" | "cloned" => "write `for x in array`, or `array.into_iter()`",
        "map" | "fold" | "sum" | "product" | "filter" | "all" | "any" | "min" | "max" => {
            "write a `for` loop"
        }
        _ if method.starts_with("checked_") || method.starts_with("overflowing_") => {
            "use the `wrapping_` or `saturating_` method, or compute in a wider type"
        }
        _ => "write it as a `#[kernel]` function; docs/kernel-functions.md lists the methods",
    }
}
