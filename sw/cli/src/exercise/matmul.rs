//! Matmul against the textbook product.

use anyhow::{Result, bail, ensure};
use ferrogate_driver::kernels::matmul::{self as job, Shape};
use ferrogate_runtime::remote::Portable;
use ferrogate_runtime::tasks;
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::kernel::Kernel;
use ferrogate_spec::kernels::matmul::{COLUMNS, DEPTH, KERNEL, TILE_BLOCKS, TILE_ROWS};
use num_complex::Complex32;
use rand::Rng;

use super::{Dtype, Exercise, Noise, Pcg64, Request, Trial, Workload};
use crate::npy::{Array, Input, MAX_ELEMENTS};

/// 4096³, which is hours of simulation already.
const MAX_MULTIPLICATIONS: u64 = 1 << 36;
/// A unit with fewer multipliers gets a smaller default product, so that it ends as soon.
const FEW_MULTIPLIERS: usize = 32;

pub struct Matmul;

impl Exercise for Matmul {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn routines(&self) -> Vec<Portable> {
        vec![
            Portable::of::<tasks::Matmul<i32>>(),
            Portable::of::<tasks::Matmul<f32>>(),
            Portable::of::<tasks::Matmul<Complex32>>(),
        ]
    }

    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial> {
        request.allow_only(KERNEL.name, &["--size", "--input", "--dtype"])?;
        let first = request.unit_of(design, &KERNEL)?;
        let files = request.files(KERNEL.name)?;
        let dtype = match (request.dtype, &files) {
            (Some(dtype), _) => dtype,
            (None, Some(files)) => dtype_of(files),
            (None, None) if job::check_unit::<i32>(first).is_ok() => Dtype::I32,
            (None, None) => Dtype::F32,
        };
        match dtype {
            Dtype::I32 => trial::<i32>(request, design, files),
            Dtype::F32 => trial::<f32>(request, design, files),
            Dtype::Complex64 => trial::<Complex32>(request, design, files),
            other => bail!("--dtype cannot be {other}; the choices are i32, f32, complex64"),
        }
    }

    fn corners(&self, unit: &Unit) -> Vec<Request> {
        let [depth, columns, tile_rows, tile_blocks] =
            [DEPTH, COLUMNS, TILE_ROWS, TILE_BLOCKS].map(|parameter| unit.number(&parameter));
        let product = |m, k, n| Request::sized(Shape { m, k, n });
        let real = [
            product(tile_rows + 1, depth + 1, columns + 1),
            product(3, 2 * depth + 1, columns * tile_blocks + 1),
            product(2, 131, 3),
        ];
        let complex = complex(unit).map(|dtype| Request { dtype: Some(dtype), ..product(3, 5, 7) });
        real.into_iter().chain(complex).collect()
    }

    fn draw(&self, unit: &Unit, elements: usize, random: &mut Pcg64) -> Request {
        let [m, k, n] = [(); 3].map(|()| random.random_range(1..=elements.isqrt()));
        let dtype = complex(unit).filter(|_| random.random());
        Request { dtype, ..Request::sized(Shape { m, k, n }) }
    }
}

/// The complex type, if `unit` can multiply it.
fn complex(unit: &Unit) -> Option<Dtype> {
    job::check_unit::<Complex32>(unit).is_ok().then_some(Dtype::Complex64)
}

/// The type of the product: the richer of the operands' families.
fn dtype_of(files: &[Input; 2]) -> Dtype {
    let any = |is: fn(Dtype) -> bool| files.iter().any(|file| is(file.dtype));
    match (any(Dtype::is_complex), any(Dtype::is_float)) {
        (true, _) => Dtype::Complex64,
        (_, true) => Dtype::F32,
        _ => Dtype::I32,
    }
}

fn trial<T>(request: &Request, design: &Design, files: Option<[Input; 2]>) -> Result<Trial>
where
    T: super::Typed + job::Element + ferrogate_kernels::matmul::Element,
    T: ferrogate_runtime::Element + Noise,
{
    let dtype = <T as super::Typed>::DTYPE.numpy();
    let wanted = format!("{dtype} matmul");
    let unit = request.units(design, &wanted, |unit| job::check_unit::<T>(unit).is_ok())?[0];
    let shape = match (&files, request.sides("MxKxN")?) {
        (Some(files), _) => shape_of(files)?,
        (None, Some([m, k, n])) => Shape { m, k, n },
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

    let [a, b]: [Vec<T>; 2] = match files {
        Some([a, b]) => [super::read(a)?, super::read(b)?],
        None => request.noise([a_length, b_length]),
    };
    let workload = Workload {
        unit: unit.clone(),
        description: format!("{dtype}, {shape}"),
        amount: job::real_multiplications::<T>(shape),
        counted_in: "MAC",
    };
    let Shape { m, k, n } = shape;
    let trial = Trial::new(
        workload,
        [Array { shape: vec![m, k], elements: a }, Array { shape: vec![k, n], elements: b }],
        vec![m, n],
        move |[a, b], c| Box::new(job::Matmul { a, b, c, shape }),
        move |[a, b], c| T::check(shape, a, b, c),
    );
    Ok(trial.in_pieces(move |driver, unit, [a, b]| job::run::<T>(driver, unit, shape, a, b)))
}

fn shape_of([a, b]: &[Input; 2]) -> Result<Shape> {
    match (&a.shape[..], &b.shape[..]) {
        (&[m, k], &[rows, n]) if k == rows => Ok(Shape { m, k, n }),
        _ => bail!("{} and {}, but matmul takes (m, k) and (k, n)", a.describe(), b.describe()),
    }
}

fn default_shape(unit: &Unit) -> Shape {
    cube(if unit.number(&DEPTH) * unit.number(&COLUMNS) < FEW_MULTIPLIERS { 64 } else { 256 })
}

fn cube(side: usize) -> Shape {
    Shape { m: side, k: side, n: side }
}
