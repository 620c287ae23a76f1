//! Matmul against the textbook product.

use anyhow::{Result, bail, ensure};
use ferrogate_driver::kernels::matmul::{self as job, Shape};
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::kernel::Kernel;
use ferrogate_spec::kernels::matmul::{COLUMNS, DEPTH, KERNEL};
use num_complex::Complex32;

use super::{Dtype, Exercise, Noise, Request, Trial, Workload, units};
use crate::npy::{self, Array, Input, MAX_ELEMENTS};

/// 4096³, which is hours of simulation already.
const MAX_MULTIPLICATIONS: u64 = 1 << 36;
/// A unit with fewer multipliers gets a smaller default product, so that it ends as soon.
const FEW_MULTIPLIERS: usize = 32;

pub struct Matmul;

impl Exercise for Matmul {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial> {
        request.allow_only(KERNEL.name, &["--size", "--input", "--dtype"])?;
        let first = units(design, request, KERNEL.name, |unit| *unit.kernel == KERNEL)?[0];
        let files = request.files(KERNEL.name)?;
        let dtype = match (request.dtype, &files) {
            (Some(dtype), _) => dtype,
            (None, Some(files)) => dtype_of(files)?,
            (None, None) if job::check_unit::<i32>(first).is_ok() => Dtype::I32,
            (None, None) => Dtype::F32,
        };
        match dtype {
            Dtype::I32 => trial::<i32>(request, design, files),
            Dtype::F32 => trial::<f32>(request, design, files),
            Dtype::Complex64 => trial::<Complex32>(request, design, files),
        }
    }
}

/// The type of the product: the richer of the operands' families.
fn dtype_of(files: &[Input; 2]) -> Result<Dtype> {
    let families = [("complex", Dtype::Complex64), ("float", Dtype::F32), ("int", Dtype::I32)];
    let is_held = |family: &str| files.iter().any(|file| file.dtype.starts_with(family));
    match families.into_iter().find(|(family, _)| is_held(family)) {
        Some((_, dtype)) => Ok(dtype),
        None => {
            let (path, held) = (files[0].path().display(), &files[0].dtype);
            bail!("{path} holds {held}; save it as int32, float32 or complex64")
        }
    }
}

fn trial<T>(request: &Request, design: &Design, files: Option<[Input; 2]>) -> Result<Trial>
where
    T: npy::Element + job::Element + ferrogate_kernels::matmul::Element + Noise,
{
    let dtype = <T as npy::Element>::DTYPE;
    let wanted = format!("{dtype} matmul");
    let unit = units(design, request, &wanted, |unit| job::check_unit::<T>(unit).is_ok())?[0];
    let shape = match (&files, &request.size) {
        (Some(files), _) => shape_of(files)?,
        (None, Some(size)) => parse_shape(size)?,
        (None, None) if request.brief => cube(16),
        (None, None) => default_shape(unit),
    };
    let [a_length, b_length, c_length] = shape.lengths();
    ensure!(
        a_length.max(b_length).max(c_length) <= MAX_ELEMENTS
            && shape.multiplications() <= MAX_MULTIPLICATIONS,
        "{shape} is too large: the limits are {MAX_ELEMENTS} elements in each matrix and \
         {MAX_MULTIPLICATIONS} multiplications; split it"
    );

    let mut notices = Vec::new();
    let [a, b]: [Vec<T>; 2] = match files {
        Some([a, b]) => [a.read(&mut notices)?, b.read(&mut notices)?],
        None => request.noise([a_length, b_length]),
    };
    let workload = Workload {
        unit: unit.clone(),
        description: format!("{dtype}, {shape}"),
        amount: job::real_multiplications::<T>(shape),
        counted_in: "MAC",
    };
    Ok(Trial::new(workload, notices, move |driver, unit| {
        let elements = job::run(driver, unit, shape, &a, &b)?;
        let verdict = T::check(shape, &a, &b, &elements);
        Ok((Array { shape: vec![shape.m, shape.n], elements }, verdict))
    }))
}

fn shape_of([a, b]: &[Input; 2]) -> Result<Shape> {
    match (&a.shape[..], &b.shape[..]) {
        (&[m, k], &[rows, n]) if k == rows => Ok(Shape { m, k, n }),
        _ => bail!("{} and {}, but matmul takes (m, k) and (k, n)", a.describe(), b.describe()),
    }
}

fn parse_shape(size: &str) -> Result<Shape> {
    let sides: Vec<_> = size.split(['x', 'X', '×']).map(|side| side.parse().unwrap_or(0)).collect();
    match sides[..] {
        [side @ (1..)] => Ok(cube(side)),
        [m @ (1..), k @ (1..), n @ (1..)] => Ok(Shape { m, k, n }),
        _ => bail!("--size must be MxKxN with each at least 1, such as 64x32x16, not `{size}`"),
    }
}

fn default_shape(unit: &Unit) -> Shape {
    cube(if unit.number(&DEPTH) * unit.number(&COLUMNS) < FEW_MULTIPLIERS { 64 } else { 256 })
}

fn cube(side: usize) -> Shape {
    Shape { m: side, k: side, n: side }
}
