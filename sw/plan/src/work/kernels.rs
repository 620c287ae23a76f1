//! The built-in kernels.

use std::f64::consts::PI;

use ferrogate_runtime::tasks::{self, Direction, Mask, Operation, Shape, Size, Stage};
use ferrogate_runtime::{Complex32, Task};

use super::{Layout, Tile, Words, Work, lengths};
use crate::{Data, Dtype};

/// Transforms each frame of its operand. A row is a frame.
#[derive(Clone, Copy, Debug)]
pub struct Fft {
    /// Which way.
    pub direction: Direction,
    /// The length of a frame, unless the whole operand is one.
    pub points: Option<usize>,
}

/// Combines two operands element by element. If the second is shorter it repeats, once in each row.
#[derive(Clone, Copy, Debug)]
pub struct Zip(pub Operation);

/// Multiplies two matrices of `i32`, `f32` or `Complex32`.
#[derive(Clone, Copy, Debug)]
pub struct Matmul {
    /// Their sizes.
    pub shape: Shape,
    /// Their type.
    pub dtype: Dtype,
}

/// Filters frames of RGBA pixels, each packed in an `i32` with red lowest. A row is a frame.
#[derive(Clone, Debug)]
pub struct Conv {
    /// The coefficients.
    pub mask: Mask,
    /// The size of a frame.
    pub size: Size,
}

/// Takes every other sample of a frame, on a CPU.
#[derive(Clone, Copy, Debug)]
pub enum Decimate {
    /// From the first on.
    Even,
    /// From the second on.
    Odd,
}

/// Makes a frame's transform from those of its even and its odd samples, on a CPU.
#[derive(Clone, Copy, Debug)]
pub struct Butterfly(pub Direction);

impl Work for Fft {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        let [len] = lengths(operands, Dtype::Complex64)?;
        let points = self.points.unwrap_or(len);
        if !len.is_multiple_of(points) {
            return Err(format!("gets {len} samples, which are not whole frames of {points}"));
        }
        Ok(Layout { output: operands[0], rows: len / points, sliced: vec![true] })
    }

    fn task(&self, tile: &Tile, operands: Vec<Words>) -> Task<Words> {
        let samples = operands[0].clone().cast::<Complex32>();
        tasks::Fft::frames(self.direction, samples.len() / tile.rows.len(), samples).cast()
    }
}

impl Work for Zip {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        let [a, b] = lengths(operands, Dtype::Complex64)?;
        if !a.is_multiple_of(b) {
            return Err(format!(
                "gets {a} and {b} elements; the second number must divide the first"
            ));
        }
        let rows = if a == b { a } else { a / b };
        Ok(Layout { output: operands[0], rows, sliced: vec![true, a == b] })
    }

    fn task(&self, _: &Tile, operands: Vec<Words>) -> Task<Words> {
        let [a, b] = [0, 1].map(|operand| operands[operand].clone().cast::<Complex32>());
        tasks::Zip::of(self.0, a, b).cast()
    }
}

impl Work for Matmul {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        let (Self { shape, dtype }, [a, b, len]) = (*self, self.shape.lengths());
        match lengths(operands, dtype)? {
            [left, right] if (left, right) != (a, b) => {
                Err(format!("gets {left} and {right} elements, but {shape} takes {a} and {b}"))
            }
            _ => {
                Ok(Layout { output: Data { dtype, len }, rows: shape.m, sliced: vec![true, false] })
            }
        }
    }

    fn task(&self, tile: &Tile, operands: Vec<Words>) -> Task<Words> {
        let shape = Shape { m: tile.rows.len(), ..self.shape };
        let [a, b] = [0, 1].map(|operand| operands[operand].clone());
        match self.dtype {
            Dtype::Complex64 => tasks::Matmul::<Complex32>::of(shape, a.cast(), b.cast()).cast(),
            Dtype::F32 => tasks::Matmul::<f32>::of(shape, a.cast(), b.cast()).cast(),
            _ => tasks::Matmul::<i32>::of(shape, a.cast(), b.cast()).cast(),
        }
    }
}

impl Work for Conv {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        let ([len], pixels) = (lengths(operands, Dtype::I32)?, self.size.pixels());
        if !len.is_multiple_of(pixels) {
            return Err(format!("gets {len} pixels, which are not whole frames of {pixels}"));
        }
        Ok(Layout { output: operands[0], rows: len / pixels, sliced: vec![true] })
    }

    fn task(&self, _: &Tile, operands: Vec<Words>) -> Task<Words> {
        tasks::Conv::of(self.mask.clone(), self.size, &operands[0])
    }
}

impl Work for Decimate {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        match lengths(operands, Dtype::Complex64)? {
            [len] if len.is_multiple_of(2) => {
                Ok(Layout { output: Data::of::<Complex32>(len / 2), rows: 1, sliced: vec![true] })
            }
            [len] => Err(format!("takes an even number of samples, not {len}")),
        }
    }

    fn task(&self, _: &Tile, operands: Vec<Words>) -> Task<Words> {
        let frame = operands[0].clone().cast::<Complex32>();
        let (phase, len) = (*self as usize, frame.len() / 2);
        let pick = move |frame: &[&[Complex32]], half: &mut [Complex32]| {
            half.iter_mut().zip(frame[0].chunks(2)).for_each(|(kept, pair)| *kept = pair[phase]);
        };
        Stage::making("decimate", 2 * len, [frame], len, pick).cast()
    }
}

impl Work for Butterfly {
    fn layout(&self, operands: &[Data]) -> Result<Layout, String> {
        match lengths(operands, Dtype::Complex64)? {
            [even, odd] if even == odd => Ok(Layout {
                output: Data::of::<Complex32>(2 * odd),
                rows: 1,
                sliced: vec![true; 2],
            }),
            [even, odd] => Err(format!("takes halves of one length, not of {even} and {odd}")),
        }
    }

    fn task(&self, _: &Tile, operands: Vec<Words>) -> Task<Words> {
        let halves = [0, 1].map(|operand| operands[operand].clone().cast::<Complex32>());
        let half = halves[0].len();
        let (turn, scale) = if self.0 == Direction::Forward { (-PI, 1.0) } else { (PI, 0.5) };
        let combine = move |halves: &[&[Complex32]], frame: &mut [Complex32]| {
            for (k, (even, odd)) in halves[0].iter().zip(halves[1]).enumerate() {
                let (sin, cos) = (turn * k as f64 / half as f64).sin_cos();
                let turned = odd * Complex32::new(cos as f32, sin as f32);
                (frame[k], frame[half + k]) = ((even + turned) * scale, (even - turned) * scale);
            }
        };
        Stage::making("butterfly", 10 * half, halves, 2 * half, combine).cast()
    }
}
