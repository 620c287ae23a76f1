//! Names and numbers as people see them.

/// A time to three figures or so.
///
/// ```
/// use ferrogate_trace::duration;
///
/// assert_eq!([1_250_000.0, 999.9, -0.0].map(duration), ["1.25 ms", "1.00 µs", "0 ns"]);
/// ```
pub fn duration(ns: f64) -> String {
    let (scale, unit) = time_unit(ns);
    // An empty sum is minus zero, which adding zero makes plain.
    let value = ns / scale + 0.0;
    let decimals =
        if scale == 1.0 { 0 } else { (value < 99.95) as usize + (value < 9.995) as usize };
    format!("{value:.decimals$} {unit}")
}

/// The unit that suits a time, and its length in nanoseconds.
pub(crate) fn time_unit(ns: f64) -> (f64, &'static str) {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    units.into_iter().find(|(scale, _)| ns >= scale * 0.9995).unwrap_or((1.0, "ns"))
}

/// A tick's label, without the noise of binary fractions.
pub(crate) fn tick(value: f64) -> String {
    ((value * 1e6).round() / 1e6).to_string()
}

/// A share of 1, as in `12.5%`.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// A count with its thousands set apart.
pub(crate) fn grouped(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// Whether a character would break a line, or an XML file even when escaped.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
}

/// A user's text, fit for a place in a chart with room for `width` characters.
pub(crate) fn label(text: &str, width: usize) -> String {
    let printable = text.chars().map(|c| if is_unprintable(c) { '_' } else { c });
    match text.chars().count() > width {
        true => printable.take(width - 1).chain(['…']).collect(),
        false => printable.collect(),
    }
}
