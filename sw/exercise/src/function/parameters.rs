//! A kernel function's parameters, as `--param` and graph files give them.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ferrogate_files::npy::Input;
use ferrogate_function::Compiled;
use ferrogate_function::data::Scalar;
use ferrogate_function::signature::Parameter;
use ferrogate_spec::suggest::advice;
use ferrogate_spec::toml_file::FileError;
use rand::{Rng, SeedableRng};
use toml::{Table, Value};

use crate::{Keys, Pcg64, Request};

/// The bits of each scalar. A parameter that is not given is noise, if the inputs are.
pub fn from_request(function: &Compiled, request: &Request) -> Result<Vec<u64>> {
    let (kernel, parameters) = (function.kernel.name, &function.signature.parameters);
    let names = || parameters.iter().map(|parameter| parameter.name);
    ensure!(
        request.param.is_empty() || !parameters.is_empty(),
        "{kernel} has no parameters; remove --param"
    );
    if let Some((unknown, _)) =
        request.param.iter().find(|(name, _)| names().all(|own| own != name))
    {
        bail!("{kernel} has no parameter `{unknown}`; {}", advice(unknown, names()));
    }
    let mut random = Pcg64::seed_from_u64(!request.seed);
    let leaves = parameters.iter().map(|parameter @ Parameter { name, ty }| {
        let given: Vec<_> = request.param.iter().filter(|(own, _)| own == name).collect();
        match given[..] {
            [] if request.input.is_empty() => {
                Ok(ty.leaves().into_iter().map(|it| noise(it, &mut random)).collect())
            }
            [] => bail!("{kernel} needs its parameter `{name}`; add --param {name}=VALUE"),
            [(_, value)] => from_argument(parameter, value, request)
                .with_context(|| format!("cannot use --param {name}")),
            _ => bail!("--param {name} is given twice; remove one"),
        }
    });
    Ok(leaves.collect::<Result<Vec<_>>>()?.concat())
}

/// The same from a node's table `param`, in which each is a number or a list.
pub fn from_keys(function: &Compiled, keys: &mut Keys) -> Result<Vec<u64>, FileError> {
    let parameters = &function.signature.parameters;
    let table: Table = if parameters.is_empty() { Table::new() } else { keys.need("param")? };
    let (place, names) =
        (keys.place.at("param"), Vec::from_iter(parameters.iter().map(|it| it.name)));
    place.allow_only("`param`", table.keys(), &names)?;
    let leaves = parameters.iter().map(|parameter @ Parameter { name, .. }| {
        let value =
            table.get(*name).ok_or_else(|| place.error(format!("`param` needs a key `{name}`")))?;
        from_text(parameter, &Value::to_string(value)).map_err(|cause| place.at(name).refuse(cause))
    });
    Ok(leaves.collect::<Result<Vec<_>, _>>()?.concat())
}

fn from_argument(parameter: &Parameter, value: &str, request: &Request) -> Result<Vec<u64>> {
    if !Path::new(value).extension().is_some_and(|it| it.eq_ignore_ascii_case("npy")) {
        return from_text(parameter, value);
    }
    let dtype = parameter
        .ty
        .innermost()
        .dtype()
        .context("no array holds its type; give its numbers, with commas between")?;
    let (tensor, scalars) =
        (request.tensor(Input::open(Path::new(value))?, dtype)?, parameter.ty.leaves());
    let (found, wanted) =
        (tensor.bytes().len() / dtype.bytes(), parameter.ty.bits() as usize / 8 / dtype.bytes());
    ensure!(found == wanted, "it takes {wanted} element(s), and {value} holds {found}");
    let leaves = tensor.bytes().chunks(scalars[0].bits() as usize / 8);
    Ok(leaves
        .map(|bytes| bytes.iter().rfold(0, |leaf, &byte| leaf << 8 | u64::from(byte)))
        .collect())
}

/// Numbers with commas or spaces between. Brackets only group them for the reader.
fn from_text(parameter: &Parameter, text: &str) -> Result<Vec<u64>> {
    let words = text
        .split(|c: char| c.is_whitespace() || ",[]()".contains(c))
        .filter(|word| !word.is_empty());
    let (words, scalars) = (Vec::from_iter(words), parameter.ty.leaves());
    ensure!(
        words.len() == scalars.len(),
        "it takes {} number(s), not {}",
        scalars.len(),
        words.len()
    );
    let parse = |(word, scalar)| {
        number(word, scalar).ok_or_else(|| anyhow!("`{word}` is no {scalar}; {}", form(scalar)))
    };
    words.into_iter().zip(scalars).map(parse).collect()
}

fn number(word: &str, scalar: Scalar) -> Option<u64> {
    match scalar {
        Scalar::Bool => word.to_lowercase().parse::<bool>().ok().map(u64::from),
        Scalar::Float => {
            let (narrow, digits) = (word.parse::<f32>().ok()?, word.split(['e', 'E']).next()?);
            let is_lost = (narrow == 0.0 || narrow.is_infinite())
                && digits.contains(|c| ('1'..='9').contains(&c));
            (!is_lost).then(|| narrow.to_bits().into())
        }
        _ => {
            let (value, int) = (word.parse::<i128>().ok()?, scalar.int());
            (int.wrap(value) == value).then(|| value as u64 & u64::MAX >> (64 - int.bits))
        }
    }
}

fn form(scalar: Scalar) -> String {
    let range = scalar.int().range();
    match scalar {
        Scalar::Bool => "give true or false".into(),
        Scalar::Float => {
            "give a number such as 0.5, of a size from 1e-45 to 3e38 unless it is 0".into()
        }
        _ => format!("give a whole number from {} to {}", range.low, range.high),
    }
}

fn noise(scalar: Scalar, random: &mut Pcg64) -> u64 {
    match scalar {
        Scalar::Float => random.random_range(-1.0..1.0_f32).to_bits().into(),
        _ => random.random::<u64>() >> (64 - scalar.int().bits),
    }
}
