//! The kernels that a file can name.

use ferrogate_runtime::tasks::{Direction, Mask, Operation, Shape, Size};

use super::fields::Fields;
use crate::work::{Butterfly, Conv, Decimate, Fft, Matmul, Zip};
use crate::{Dtype, Error, MAX_ELEMENTS, Node};

#[derive(Clone, Copy)]
pub(super) struct Kernel {
    pub name: &'static str,
    /// Its options.
    pub keys: &'static [&'static str],
    /// Makes a node of that name.
    pub node: fn(String, &Fields) -> Result<Node, Error>,
}

pub(super) const ALL: &[Kernel] = &[
    Kernel { name: "fft", keys: &["points", "inverse"], node: fft },
    Kernel { name: "zip", keys: &["op"], node: zip },
    Kernel { name: "matmul", keys: &["size", "dtype"], node: matmul },
    Kernel { name: "conv", keys: &["size", "mask"], node: conv },
    Kernel { name: "even", keys: &[], node: |name, _| Ok(Node::doing(name, Decimate::Even)) },
    Kernel { name: "odd", keys: &[], node: |name, _| Ok(Node::doing(name, Decimate::Odd)) },
    Kernel {
        name: "butterfly",
        keys: &["inverse"],
        node: |name, fields| Ok(Node::doing(name, Butterfly(direction(fields)?))),
    },
];

fn fft(name: String, fields: &Fields) -> Result<Node, Error> {
    let points = fields.count("points", 1..=MAX_ELEMENTS)?;
    Ok(Node::doing(name, Fft { direction: direction(fields)?, points }))
}

fn zip(name: String, fields: &Fields) -> Result<Node, Error> {
    let operation =
        fields.need("op", |key| fields.choice(key, &Operation::ALL, Operation::name))?;
    Ok(Node::doing(name, Zip(operation)))
}

fn matmul(name: String, fields: &Fields) -> Result<Node, Error> {
    let [m, k, n] = size(fields, "three whole numbers: [m, k, n]")?;
    Ok(Node::doing(name, Matmul { shape: Shape { m, k, n }, dtype: dtype(fields)? }))
}

fn conv(name: String, fields: &Fields) -> Result<Node, Error> {
    let [width, height] = size(fields, "two whole numbers: [width, height]")?;
    let standard = Mask::standard();
    let names: Vec<_> = standard.iter().map(|(name, _)| *name).collect();
    let mask = match standard.iter().find(|(name, _)| fields.value("mask") == Some(&(*name).into()))
    {
        Some((_, mask)) => mask.clone(),
        None => {
            let wanted = format!("a list of numbers, or one of {}", names.join(", "));
            let numbers: Vec<f32> = fields.need("mask", |key| fields.get(key, &wanted))?;
            Mask::new(&numbers)
                .map_err(|flaw| fields.mistake(&format!("has a bad `mask`: {flaw}")))?
        }
    };
    Ok(Node::doing(name, Conv { mask, size: Size { width, height } }))
}

fn size<const N: usize>(fields: &Fields, wanted: &str) -> Result<[usize; N], Error> {
    let read = |size: &toml::Value| size.clone().try_into::<Vec<usize>>().ok()?.try_into().ok();
    fields.need("size", |key| fields.read(key, wanted, read))
}

fn direction(fields: &Fields) -> Result<Direction, Error> {
    Ok(if fields.flag("inverse")? { Direction::Inverse } else { Direction::Forward })
}

pub(super) fn dtype(fields: &Fields) -> Result<Dtype, Error> {
    Ok(fields
        .choice("dtype", &[Dtype::Complex64, Dtype::F32, Dtype::I32], Dtype::name)?
        .unwrap_or(Dtype::Complex64))
}
