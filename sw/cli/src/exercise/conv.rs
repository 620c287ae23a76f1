//! The convolution against its definition.

use anyhow::{Context, Result, bail, ensure};
use ferrogate_driver::kernels::conv::{self as job, Mask, Pixel, Size};
use ferrogate_kernels::{compare, golden};
use ferrogate_runtime::remote::Portable;
use ferrogate_runtime::tasks;
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::kernel::Kernel;
use ferrogate_spec::kernels::conv::{KERNEL, MAX_WIDTH, SIDE};
use rand::Rng;

use super::{Exercise, Pcg64, Request, Trial, Workload};
use crate::npy::{Array, Input, MAX_ELEMENTS};

const DEFAULT_SIZE: Size = Size { width: 640, height: 480 };
const BRIEF_SIZE: Size = Size { width: 32, height: 8 };
const CHANNELS: usize = size_of::<Pixel>();
/// As many as a `.npy` file may hold.
const MAX_PIXELS: usize = MAX_ELEMENTS / CHANNELS;

pub struct Conv;

/// Frames, as NumPy would have them.
struct Frames {
    /// `(h, w, 4)` or `(frames, h, w, 4)`.
    shape: Vec<usize>,
    size: Size,
    pixels: Vec<Pixel>,
}

impl Exercise for Conv {
    fn kernel(&self) -> &'static Kernel {
        &KERNEL
    }

    fn routines(&self) -> Vec<Portable> {
        vec![Portable::of::<tasks::Conv>()]
    }

    fn prepare(&self, request: &Request, design: &Design) -> Result<Trial> {
        request.allow_only(KERNEL.name, &["--size", "--batch", "--input", "--op"])?;
        let first = request.unit_of(design, &KERNEL)?;
        let (Frames { shape, size, pixels }, mask) = match request.op(Mask::standard())? {
            Some(mask) => match request.files("conv with --op")? {
                Some([image]) => (read_frames(image)?, mask),
                None => (noise_frames(request)?, mask),
            },
            None => match request.files("conv without --op")? {
                Some([image, mask]) => (read_frames(image)?, read_mask(mask)?),
                None => (noise_frames(request)?, noise_mask(request, first.number(&SIDE))?),
            },
        };
        let (side, frames) = (mask.side(), pixels.len() / size.pixels());
        let suits = |unit: &Unit| job::check_unit(unit, &mask).is_ok();
        let unit = request.units(design, &format!("{side}x{side} conv"), suits).with_context(
            || "a unit's `side` is 3 or 5, and `run filter` takes larger masks to a CPU",
        )?[0];

        let workload = Workload {
            unit: unit.clone(),
            description: format!("{side}x{side} mask, {size} × {frames}"),
            amount: pixels.len() as u64,
            counted_in: "pixels",
        };
        let rows = vec![frames, size.pixels()];
        let (job_mask, golden_mask) = (mask.clone(), mask.clone());
        let trial = Trial::new(
            workload,
            [Array { shape: rows.clone(), elements: pixels }],
            rows,
            move |[source], destination| {
                Box::new(job::Conv { source, destination, size, frames, mask: job_mask.clone() })
            },
            move |[source], result| {
                compare::pixels(size, &golden::conv(&golden_mask, size, source), result)
            },
        );
        let trial = trial.saved_as::<u8>(shape);
        Ok(trial
            .in_pieces(move |driver, unit, [source]| job::run(driver, unit, &mask, size, source)))
    }

    fn corners(&self, _: &Unit) -> Vec<Request> {
        vec![
            Request::sized(Size { width: MAX_WIDTH, height: 3 }),
            Request::sized(Size { width: 7, height: 6 }).times(3),
            Request::sized(Size { width: 1, height: 1 }).times(4),
            Request::sized(Size { width: 12, height: 5 }).doing("emboss"),
        ]
    }

    fn draw(&self, _: &Unit, elements: usize, random: &mut Pcg64) -> Request {
        let frames = random.random_range(1..=3);
        let height = random.random_range(1..=(elements / frames).isqrt());
        let width = random.random_range(1..=MAX_WIDTH.min(elements / frames / height));
        Request::sized(Size { width, height }).times(frames)
    }
}

fn read_frames(file: Input) -> Result<Frames> {
    let shape = file.shape.clone();
    let ([height, width, CHANNELS] | [_, height, width, CHANNELS]) = shape[..] else {
        bail!("{}, but conv takes RGBA as (h, w, 4) or (frames, h, w, 4)", file.describe());
    };
    let pixels = bytemuck::pod_collect_to_vec(&super::read::<u8>(file)?);
    Ok(Frames { shape, size: Size { width, height }, pixels })
}

fn read_mask(file: Input) -> Result<Mask> {
    let is_square = matches!(file.shape[..], [rows, columns] if rows == columns);
    ensure!(is_square, "{}, but a mask is (k, k)", file.describe());
    let path = file.path.clone();
    let coefficients = file.read::<f64>()?;
    Mask::new(&coefficients).with_context(|| format!("cannot use {}", path.display()))
}

fn noise_frames(request: &Request) -> Result<Frames> {
    let default = if request.brief { BRIEF_SIZE } else { DEFAULT_SIZE };
    let size = request.sides("WxH")?.map_or(default, |[width, height]| Size { width, height });
    let frames = request.batch.unwrap_or(1);
    let pixels = size.pixels().saturating_mul(frames);
    ensure!(
        (1..=MAX_PIXELS).contains(&pixels),
        "--size times --batch must be from 1 to {MAX_PIXELS} pixels, not {size} times {frames}"
    );
    let shape = [frames, size.height, size.width, CHANNELS][usize::from(frames == 1)..].to_vec();
    let [pixels] = request.noise([pixels]);
    Ok(Frames { shape, size, pixels })
}

/// Weights of both signs that add up to 1, so that most results are not clamped and some are.
fn noise_mask(request: &Request, side: usize) -> Result<Mask> {
    let [noise] = request.noise::<f32, 1>([side * side]);
    let noise: Vec<_> = noise.iter().map(|weight| weight / side as f32 * 2.0).collect();
    let lift = (1.0 - noise.iter().sum::<f32>()) / noise.len() as f32;
    Ok(Mask::new(&noise.iter().map(|weight| weight + lift).collect::<Vec<_>>())?)
}
