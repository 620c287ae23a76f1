//! Each function of the interface as a [`Call`] on the caller's arrays.

use std::ffi::c_uint;

use ferrogate_runtime::remote::Call;
use ferrogate_runtime::tasks::{Direction, Fft, Matmul, Operation, Shape, Zip};
use ferrogate_runtime::{Array, Complex32, Costs, Routine, Task};

use crate::arithmetic::{self, ComplexInt};
use crate::memory::CArray;
use crate::process::is_hcw_2024;

const FFT: &str = "DASH_FFT";
const ZIP: &str = "DASH_ZIP";
const GEMM: &str = "DASH_GEMM";

pub type BoxedCall = Box<dyn Call>;
type Floats = CArray<Complex32>;
type Ints = CArray<ComplexInt>;

pub fn fft_flt(input: Floats, output: Floats, forward: bool) -> BoxedCall {
    direct(FFT, transform(input.len(), forward), [input], output, compute)
}

pub fn fft_int(input: Ints, output: Ints, forward: bool) -> BoxedCall {
    let (routine, words) = (transform(input.len(), forward), 2 * input.len());
    let widen = |sample: &ComplexInt| [sample.re, sample.im].map(|part| f32::from(part).to_bits());
    let load = move |output: &CArray<_>| {
        vec![Vec::from_iter(input.apart_from(output).iter().map(widen)).into_flattened()]
    };
    let narrow = |[re, im]: [u32; 2]| {
        ComplexInt::wrapping(f32::from_bits(re) as i64, f32::from_bits(im) as i64)
    };
    widened(FFT, routine, vec![words], load, output, narrow)
}

pub fn zip_flt(a: Floats, b: Floats, output: Floats, code: c_uint) -> BoxedCall {
    let Some(operation) = operation(code) else { return local(ZIP, 0, || ()) };
    direct(ZIP, Zip { operation, a: a.len(), b: b.len() }, [a, b], output, |zip, inputs, output| {
        output.fill_from(inputs, |a, b, output| {
            Zip { a: a.len(), b: b.len(), ..*zip }.compute(&[a, b], output)
        });
    })
}

pub fn zip_int(a: Ints, b: Ints, mut output: Ints, code: c_uint) -> BoxedCall {
    let Some(operation) = operation(code) else { return local(ZIP, 0, || ()) };
    let inputs = [a, b];
    local(ZIP, output.len().saturating_mul(6), move || {
        let is_zero = |divisor: &ComplexInt| *divisor == ComplexInt::default();
        if operation == Operation::Div
            && let Some(first) = inputs[1].apart_from(&output).iter().position(is_zero)
        {
            eprintln!(
                "error: DASH_ZIP_int: division by zero, first at element {first}; it gives 0"
            );
        }
        output.fill_from(&inputs, |a, b, output| arithmetic::zip(operation, a, b, output));
    })
}

pub fn gemm_flt(a: Floats, b: Floats, output: Floats, shape: Shape) -> BoxedCall {
    direct(GEMM, Matmul::<Complex32>::new(shape), [a, b], output, compute)
}

/// A real product of twice the depth and width, which an int32 unit can do.
pub fn gemm_int(a: Ints, b: Ints, output: Ints, shape: Shape) -> BoxedCall {
    let real = Shape { k: shape.k.saturating_mul(2), n: shape.n.saturating_mul(2), ..shape };
    let load = move |output: &CArray<_>| {
        let parts = |element: &ComplexInt| [element.im, element.re].map(|part| part as u32);
        let expanded = arithmetic::expand(&b.apart_from(output), shape.n);
        let a = Vec::from_iter(a.apart_from(output).iter().map(parts));
        vec![a.into_flattened(), bytemuck::cast_vec(expanded)]
    };
    let narrow = |[im, re]: [u32; 2]| ComplexInt::wrapping(re.into(), im.into());
    widened(GEMM, Matmul::<i32>::new(real), real.lengths()[..2].into(), load, output, narrow)
}

pub fn decide<T: Copy + Send + 'static>(
    name: &'static str,
    input: Floats,
    mut output: CArray<T>,
    decision: impl Fn(Complex32) -> T + Send + 'static,
) -> BoxedCall {
    local(name, input.len().saturating_mul(4), move || {
        let symbols = input.apart_from(&output);
        output
            .contents()
            .iter_mut()
            .zip(&*symbols)
            .for_each(|(out, &symbol)| *out = decision(symbol));
    })
}

pub fn conv_1d(input: CArray<f32>, mask: CArray<f32>, mut output: CArray<f32>) -> BoxedCall {
    local("DASH_CONV_1D", input.len().saturating_mul(2 * mask.len()), move || {
        let (samples, mask) = (input.apart_from(&output), mask.apart_from(&output));
        if is_hcw_2024() {
            output.contents().fill(0.0);
        }
        arithmetic::correlate(&samples, &mask, output.contents());
    })
}

pub fn conv_2d_int(
    input: CArray<i16>,
    width: usize,
    mask: CArray<f32>,
    output: CArray<i16>,
) -> BoxedCall {
    let least = if is_hcw_2024() { 0 } else { i16::MIN };
    conv_2d(input, width, mask, output, move |sum| (sum as i16).max(least))
}

pub fn conv_2d_flt(
    input: CArray<f32>,
    width: usize,
    mask: CArray<f32>,
    output: CArray<f32>,
) -> BoxedCall {
    let (least, most) =
        if is_hcw_2024() { (0.0, i16::MAX.into()) } else { (-f32::INFINITY, f32::INFINITY) };
    conv_2d(input, width, mask, output, move |sum| sum.clamp(least, most))
}

fn conv_2d<T: Copy + Into<f32> + Send + 'static>(
    input: CArray<T>,
    width: usize,
    mask: CArray<f32>,
    mut output: CArray<T>,
    pixel: impl Fn(f32) -> T + Send + 'static,
) -> BoxedCall {
    local("DASH_CONV_2D", input.len().saturating_mul(2 * mask.len()), move || {
        let (image, mask) = (input.apart_from(&output), mask.apart_from(&output));
        arithmetic::correlate_image(&image, width, &mask, output.contents(), &pixel);
    })
}

pub fn transpose<T: Copy + Send + 'static>(
    input: CArray<T>,
    mut output: CArray<T>,
    columns: usize,
    change: impl Fn(T) -> T + Send + 'static,
) -> BoxedCall {
    local("DASH_BLAS_TRANSPOSE", input.len(), move || {
        arithmetic::transpose(&input.apart_from(&output), columns, output.contents(), &change);
    })
}

fn transform(points: usize, forward: bool) -> Fft {
    let direction = if forward { Direction::Forward } else { Direction::Inverse };
    Fft { direction, points, samples: points }
}

fn operation(code: c_uint) -> Option<Operation> {
    let known = [Operation::Add, Operation::Sub, Operation::Mul, Operation::Div];
    let found = known.get(code as usize).copied();
    if found.is_none() {
        eprintln!("error: DASH_ZIP: there is no operation {code}, so nothing was written");
    }
    found
}

/// Work that only this process can do.
fn local(name: &'static str, flops: usize, body: impl FnMut() + Send + 'static) -> BoxedCall {
    Box::new(Local { name, flops, body })
}

/// What stands in for a routine with an empty operand. A sum of no products is zero.
fn zeroing<T: Copy + Default + Send + 'static>(
    name: &'static str,
    mut output: CArray<T>,
) -> BoxedCall {
    local(name, 0, move || output.contents().fill(T::default()))
}

/// Does a routine on this thread.
type Run<R, const N: usize> = fn(&R, &[Floats; N], &mut Floats);

fn compute<R, const N: usize>(routine: &R, inputs: &[Floats; N], output: &mut Floats)
where
    R: Routine<Input = Complex32, Output = Complex32>,
{
    let inputs = inputs.each_ref().map(|input| input.apart_from(output));
    routine.compute(&inputs.each_ref().map(|input| &**input), output.contents());
}

/// A routine whose operands are as C has them.
fn direct<R, const N: usize>(
    name: &'static str,
    routine: R,
    inputs: [Floats; N],
    output: Floats,
    run: Run<R, N>,
) -> BoxedCall
where
    R: Routine<Input = Complex32, Output = Complex32> + Clone,
{
    match inputs.iter().any(|input| input.len() == 0) {
        true => zeroing(name, output),
        false => Box::new(Direct { name, routine, inputs, output, run }),
    }
}

/// A routine on 32-bit words that stands in for one on 16-bit integers.
fn widened(
    name: &'static str,
    routine: impl Routine + Clone,
    input_words: Vec<usize>,
    load: impl Fn(&Ints) -> Vec<Vec<u32>> + Send + 'static,
    output: Ints,
    narrow: fn([u32; 2]) -> ComplexInt,
) -> BoxedCall {
    match input_words.contains(&0) {
        true => zeroing(name, output),
        false => Box::new(Widened { name, routine, input_words, load, output, narrow }),
    }
}

struct Local<F> {
    name: &'static str,
    flops: usize,
    body: F,
}

impl<F: FnMut() + Send> Call for Local<F> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        self.flops as f64 * costs.flop
    }

    fn run(&mut self) {
        (self.body)();
    }
}

struct Direct<R, const N: usize> {
    name: &'static str,
    routine: R,
    inputs: [Floats; N],
    output: Floats,
    run: Run<R, N>,
}

impl<R: Routine<Input = Complex32, Output = Complex32> + Clone, const N: usize> Call
    for Direct<R, N>
{
    fn name(&self) -> &'static str {
        self.name
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        self.routine.cpu_ns(costs)
    }

    fn task(&self) -> Option<Task<Array<u32>>> {
        let inputs = self.inputs.iter().map(|input| Array::hollow(input.len()));
        Some(Task::of(self.routine.clone(), inputs.collect()).cast())
    }

    fn run(&mut self) {
        (self.run)(&self.routine, &self.inputs, &mut self.output);
    }

    fn inputs(&self) -> Vec<Vec<u32>> {
        let words =
            |input: &CArray<_>| bytemuck::cast_slice(&input.apart_from(&self.output)).to_vec();
        self.inputs.iter().map(words).collect()
    }

    fn accept(&mut self, output: &[u32]) {
        self.output.contents().copy_from_slice(bytemuck::cast_slice(output));
    }
}

struct Widened<R, L> {
    name: &'static str,
    routine: R,
    input_words: Vec<usize>,
    load: L,
    output: Ints,
    narrow: fn([u32; 2]) -> ComplexInt,
}

impl<R: Routine + Clone, L: Fn(&Ints) -> Vec<Vec<u32>> + Send> Call for Widened<R, L> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn cpu_ns(&self, costs: &Costs) -> f64 {
        self.routine.cpu_ns(costs)
    }

    fn task(&self) -> Option<Task<Array<u32>>> {
        let inputs = self.input_words.iter().map(|&words| Array::<u32>::hollow(words).cast());
        Some(Task::of(self.routine.clone(), inputs.collect()).cast())
    }

    fn run(&mut self) {
        let (inputs, mut output) = (self.inputs(), vec![0; 2 * self.output.len()]);
        let inputs: Vec<_> = inputs.iter().map(|words| bytemuck::cast_slice(words)).collect();
        self.routine.compute(&inputs, bytemuck::cast_slice_mut(&mut output));
        self.accept(&output);
    }

    fn inputs(&self) -> Vec<Vec<u32>> {
        (self.load)(&self.output)
    }

    fn accept(&mut self, output: &[u32]) {
        for (element, &parts) in self.output.contents().iter_mut().zip(output.as_chunks().0) {
            *element = (self.narrow)(parts);
        }
    }
}
