//! Numbers as text, in CEDR's formats.

use std::fmt::{self, Display};
use std::io::{self, Write};

/// Writes `columns` numbers to a line, each followed by `separator`, as CEDR does.
pub(crate) fn write_rows(
    file: &mut dyn Write,
    numbers: impl Iterator<Item = impl Display>,
    columns: usize,
    separator: &str,
) -> io::Result<()> {
    (1..).zip(numbers).try_for_each(|(count, number)| {
        write!(file, "{number}{separator}{}", if count % columns == 0 { "\n" } else { "" })
    })
}

/// Shows a number as C's `%f` does, several times faster than `{:.6}`.
pub(crate) struct SixDecimals(pub f32);

impl Display for SixDecimals {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        // The product is exact, so it rounds only once.
        let millionths = (f64::from(self.0.abs()) * 1e6).round_ties_even();
        if millionths < u64::MAX as f64 {
            let sign = if self.0.is_sign_negative() { "-" } else { "" };
            let millionths = millionths as u64;
            write!(formatter, "{sign}{}.{:06}", millionths / 1_000_000, millionths % 1_000_000)
        } else {
            write!(formatter, "{:.6}", self.0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn six_decimals_are_those_of_the_standard_library() {
        let floats = (0..u32::MAX).step_by(65_537).map(f32::from_bits);
        for number in floats.chain([-0.0, 1.0 / 128.0, 3.0 / 128.0, 0.999_999_6]) {
            assert_eq!(SixDecimals(number).to_string(), format!("{number:.6}"));
        }
    }
}
