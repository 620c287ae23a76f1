//! Reads and checks design files.

use std::ops::RangeInclusive;

use serde::Deserialize;
use toml::{Spanned, Value};

use super::{Design, HpPort, Unit};
use crate::kernel::{Kernel, Parameter, Setting};
use crate::registers::MAX_UNITS;
use crate::suggest::advice;
use crate::toml_file::{self, Entry, FileError, Mistake, Table, choose, mistake, number, read};

const DEFAULT_CLOCK_MHZ: u32 = 100;
/// What the Zynq can divide its 1000 MHz PLL by to clock the fabric.
const CLOCK_PERIODS_NS: RangeInclusive<u32> = 4..=32;
/// These two reach DDR through different controller ports.
const DEFAULT_PORTS: [HpPort; 2] = [HpPort::Hp0, HpPort::Hp2];
const FILE_KEYS: [&str; 2] = ["clock_mhz", "unit"];
const UNIT_KEYS: [&str; 3] = ["kernel", "count", "ports"];

/// A second reading of the file, which keeps the positions inside its `[[unit]]` tables.
#[derive(Deserialize)]
struct UnitTables {
    unit: Vec<Spanned<Table>>,
}

impl Design {
    /// Checks the text of a design file, whose units may be any of `kernels`.
    pub fn parse(name: &str, text: &str, kernels: &[&'static Kernel]) -> Result<Self, FileError> {
        design(name, text, kernels).map_err(|mistake| mistake.located_in(text))
    }
}

fn design(name: &str, text: &str, kernels: &[&'static Kernel]) -> Result<Design, Mistake> {
    let file: Table = read(text)?;
    check_keys(&file, &FILE_KEYS, "a design file")?;
    let clock_mhz = file.get_key_value("clock_mhz").map_or(Ok(DEFAULT_CLOCK_MHZ), clock)?;

    let how = "start each with a line `[[unit]]`, then one such as `kernel = \"fft\"`";
    match file.get_key_value("unit") {
        Some((_, Value::Array(list))) if !list.is_empty() && list.iter().all(Value::is_table) => {}
        Some((key, _)) => return mistake(key, format!("`unit` must be a list of tables; {how}")),
        None => return Err(Mistake(0, format!("the design has no units; {how}"))),
    }
    let mut units = Vec::new();
    for table in read::<UnitTables>(text)?.unit {
        add_units(&mut units, &table, kernels)?;
    }
    Ok(Design { name: name.to_owned(), clock_mhz, units })
}

fn check_keys(table: &Table, known: &[&str], owner: &str) -> Result<(), Mistake> {
    toml_file::check_keys(table, known, owner, |name| match name {
        "clock_mhz" => Some("move it above the first `[[unit]]`"),
        _ => UNIT_KEYS.contains(&name).then_some("put a line `[[unit]]` above it"),
    })
}

fn clock((key, value): Entry) -> Result<u32, Mistake> {
    let Some(wanted) = value.as_float().or(value.as_integer().map(|mhz| mhz as f64)) else {
        return mistake(key, format!("`clock_mhz` must be a number such as 100, not {value}"));
    };
    let mut rates: Vec<_> = CLOCK_PERIODS_NS.map(|period| 1000.0 / f64::from(period)).collect();
    rates.sort_by(|a, b| (a - wanted).abs().total_cmp(&(b - wanted).abs()));
    if (rates[0] - wanted).abs() <= 0.5 {
        return Ok(rates[0].round() as u32);
    }
    let (nearest, next) = (rates[0].round(), rates[1].round());
    let rule = "the Zynq makes only 1000/n MHz, from 31 to 250";
    mistake(key, format!("`clock_mhz` cannot be {value}: {rule}; try {nearest} or {next}"))
}

fn add_units(
    units: &mut Vec<Unit>,
    table: &Spanned<Table>,
    kernels: &[&'static Kernel],
) -> Result<(), Mistake> {
    let (start, table) = (table.span().start, table.get_ref());
    let names = kernels.iter().map(|kernel| kernel.name);
    let Some(entry) = table.get_key_value("kernel") else {
        let fix = advice("", names);
        return Err(Mistake(start, format!("this unit needs a line `kernel = \"NAME\"`; {fix}")));
    };
    let kernel = kernels[choose(entry, &names.map(Setting::Name).collect::<Vec<_>>())?];

    let parameters = kernel.parameters.iter();
    let keys: Vec<_> = UNIT_KEYS.into_iter().chain(parameters.clone().map(|p| p.name)).collect();
    check_keys(table, &keys, &format!("a unit of kernel `{}`", kernel.name))?;
    let settings: Vec<_> = parameters.map(|p| setting(table, p)).collect::<Result<_, _>>()?;
    let ports = table.get_key_value("ports").map_or(Ok(DEFAULT_PORTS.to_vec()), ports)?;
    let count = table.get_key_value("count").map_or(Ok(1), |count| number(count, 1..=MAX_UNITS))?;

    for _ in 0..count {
        if units.len() == MAX_UNITS {
            let limit = format!("a design holds at most {MAX_UNITS} units, one per interrupt line");
            return Err(Mistake(start, format!("{limit}; remove one or lower a `count`")));
        }
        let ordinal = 1 + units.iter().filter(|unit| unit.kernel == kernel).count();
        units.push(Unit {
            name: format!("{}{ordinal}", kernel.name),
            index: units.len(),
            kernel,
            settings: settings.clone(),
            ports: ports.clone(),
        });
    }
    Ok(())
}

fn setting(table: &Table, parameter: &Parameter) -> Result<Setting, Mistake> {
    match table.get_key_value(parameter.name) {
        Some(entry) => Ok(parameter.choices[choose(entry, parameter.choices)?]),
        None => Ok(parameter.default),
    }
}

fn ports((key, value): Entry) -> Result<Vec<HpPort>, Mistake> {
    let Some(list) = value.as_array().filter(|list| !list.is_empty()) else {
        return mistake(
            key,
            format!("`ports` must be a list like [\"hp0\", \"hp2\"], not {value}"),
        );
    };
    let names = HpPort::ALL.map(|port| Setting::Name(port.name()));
    let mut ports = Vec::new();
    for value in list {
        let port = HpPort::ALL[choose((key, value), &names)?];
        if ports.contains(&port) {
            return mistake(key, format!("`ports` names {value} twice; remove one"));
        }
        ports.push(port);
    }
    Ok(ports)
}
