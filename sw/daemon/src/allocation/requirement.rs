//! What work asks of a board, as people write it.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;
use std::str::FromStr;

use super::{Capacity, Name};

const SIGNS: [char; 7] = ['=', '!', '<', '>', '≠', '≤', '≥'];

/// A comparison on a property or a label, or an amount of a capacity.
///
/// ```
/// use ferrogate_daemon::allocation::Requirement;
///
/// for text in ["fft>=2", "design != tutorial", "team=radar", "dma=16MiB", "exclusive.fft=1"] {
///     assert_eq!(text.parse::<Requirement>().unwrap().to_string(), text);
/// }
/// assert!("fft>=two".parse::<Requirement>().is_err());
/// ```
#[derive(Clone, Debug)]
pub struct Requirement {
    text: String,
    pub(super) need: Need,
}

impl Requirement {
    /// To be on the board of this name.
    pub fn board(name: &Name) -> Self {
        let need = Need::Property("name".into(), Test::Is(name.to_string()));
        Self { text: format!("name={name}"), need }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Need {
    Property(String, Test),
    Amount(Capacity, u64),
}

#[derive(Clone, Debug)]
pub(super) enum Test {
    Is(String),
    IsNot(String),
    /// It stands in one of these orders to the number.
    Compares(&'static [Ordering], f64),
}

impl Test {
    /// A property has a value for each unit or application, and one that suits is enough.
    pub fn passes(&self, values: &[String]) -> bool {
        let has = |wanted: &str| values.iter().any(|value| value.eq_ignore_ascii_case(wanted));
        match self {
            Self::Is(wanted) => has(wanted),
            Self::IsNot(unwanted) => !has(unwanted),
            Self::Compares(orders, bound) => values
                .iter()
                .filter_map(|value| number(value)?.partial_cmp(bound))
                .any(|order| orders.contains(&order)),
        }
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

/// Cuts `KEY SIGN VALUE` into those three. Keys have no case.
pub(super) fn split(text: &str) -> Result<(String, &str, &str), &'static str> {
    let sign = text.find(SIGNS).ok_or("it compares nothing; quote it, as in 'fft>=2'")?;
    let (key, rest) = text.split_at(sign);
    let (sign, value) = rest.split_at(rest.len() - rest.trim_start_matches(SIGNS).len());
    let (key, value) = (key.trim(), value.trim().trim_matches(['"', '\'']));
    if key.is_empty() || !key.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        Err("it must begin with a key of letters, digits and `_-./`")
    } else if value.is_empty() {
        Err("it has no value")
    } else if value.contains(SIGNS) || value.contains(',') {
        Err("it holds more than one comparison; give each a flag of its own")
    } else {
        Ok((key.to_lowercase(), sign, value))
    }
}

fn need(text: &str) -> Result<Need, &'static str> {
    let (key, sign, value) = split(text)?;
    if let Ok(capacity) = key.parse::<Capacity>() {
        return match sign {
            "=" | "==" | ">=" | "≥" => capacity.read(value).map(|n| Need::Amount(capacity, n)),
            _ => Err("a capacity is reserved with `=`"),
        };
    }
    let compares = |orders| {
        number(value).map(|bound| Test::Compares(orders, bound)).ok_or("only numbers have an order")
    };
    let test = match sign {
        "=" | "==" => Test::Is(value.into()),
        "!=" | "≠" => Test::IsNot(value.into()),
        "<" => compares(&[Less])?,
        "<=" | "≤" => compares(&[Less, Equal])?,
        ">" => compares(&[Greater])?,
        ">=" | "≥" => compares(&[Greater, Equal])?,
        _ => return Err("the comparisons are =, !=, <, <=, > and >="),
    };
    Ok(Need::Property(key, test))
}

impl FromStr for Requirement {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self { text: text.trim().into(), need: need(text)? })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

serde_plain::derive_serialize_from_display!(Requirement);
serde_plain::derive_deserialize_from_fromstr!(Requirement, "a requirement");
