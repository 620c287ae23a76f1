//! The mask that `--mask` names.

use std::path::Path;

use ferrogate_runtime::tasks::Mask;
use ferrogate_spec::suggest::advice;

use crate::numbers::Table;
use crate::{AppOption, InputError};

pub const OPTION: AppOption = AppOption {
    name: "mask",
    help: "gaussian (the default), sobel, sharpen or emboss; a square's numbers row by row, such as \
           0,-1,0,-1,5,-1,0,-1,0; or a text file of them",
};

const OWN: &str = "custom";

pub fn default() -> (&'static str, Mask) {
    let [gaussian, ..] = Mask::standard();
    gaussian
}

/// A standard mask, the one in a file, or the one that `text` spells out; and a name for it.
pub fn parse(text: &str) -> Result<(&'static str, Mask), InputError> {
    let refuse = |message: String| InputError::Option { name: OPTION.name, message };
    let standard = Mask::standard();
    if let Some(named) = standard.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) {
        return Ok(named.clone());
    }
    if Path::new(text).exists() {
        return Ok((OWN, read(text.as_ref())?));
    }
    let tokens = text.split(|c: char| ",;[]".contains(c) || c.is_whitespace());
    let numbers: Option<Vec<_>> = tokens.filter(|token| !token.is_empty()).map(number).collect();
    let Some(numbers) = numbers else {
        let names = advice(text, standard.map(|(name, _)| name));
        return Err(refuse(format!(
            "`{text}` is not a file, a list of numbers or a name; {names}"
        )));
    };
    Ok((OWN, Mask::new(&numbers).map_err(|error| refuse(error.to_string()))?))
}

/// A decimal, or a fraction such as 1/9.
fn number(token: &str) -> Option<f64> {
    let (numerator, denominator) = token.split_once('/').unwrap_or((token, "1"));
    Some(numerator.parse::<f64>().ok()? / denominator.parse::<f64>().ok()?)
}

/// The file has a row to a line, or all on one.
fn read(path: &Path) -> Result<Mask, InputError> {
    let table = Table::read(path)?;
    let (rows, columns) = table.shape()?;
    if rows != columns && rows.min(columns) > 1 {
        let message = format!("is {rows}×{columns}; pad it with zeros to a square of an odd side");
        return Err(InputError::unsuitable(path, message));
    }
    Mask::new(&table.numbers)
        .map_err(|error| InputError::unsuitable(path, format!("is no mask: {error}")))
}
