//! What the user asks of a kernel.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};
use ferrogate_spec::kernels::zip::Operation;
use num_complex::Complex32;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::npy::{Input, MAX_ELEMENTS};
use crate::one_of;

/// The operands and options of one run. Each kernel takes those that apply to it.
#[derive(Args, Clone, Debug, Default)]
pub struct Request {
    /// Points of an FFT, elements of a ZIP row, or MxKxN of a matmul
    #[arg(long, conflicts_with = "input")]
    pub size: Option<String>,
    /// Frames of an FFT or rows of a ZIP
    #[arg(long, conflicts_with = "input")]
    pub batch: Option<usize>,
    /// Seed of the operands and of the memory's timing
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Element type of a matmul [default: that of the design's unit]
    #[arg(long)]
    pub dtype: Option<Dtype>,
    /// A .npy operand in place of seeded noise; give it once for each
    #[arg(long, value_name = "FILE")]
    pub input: Vec<PathBuf>,
    /// Do the inverse FFT
    #[arg(long)]
    pub inverse: bool,
    /// Operation of a ZIP [default: mul]
    #[arg(long, value_parser = one_of(&Operation::ALL, Operation::name))]
    pub op: Option<Operation>,
    /// The index of the one unit to use, if it matters.
    #[arg(skip)]
    pub unit: Option<usize>,
    /// Where no size is given, take a small one instead of one that shows the sustained rate.
    #[arg(skip)]
    pub brief: bool,
}

/// The element type of a matmul.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Dtype {
    /// 32-bit integers, wrapping
    #[value(alias = "int32")]
    I32,
    /// 32-bit floats
    #[value(alias = "float32")]
    F32,
    /// Pairs of 32-bit floats
    #[value(aliases = ["complex", "c32", "c64", "cf32"])]
    Complex64,
}

impl Request {
    /// Refuses any option but those in `accepted`, since ignoring one would mislead.
    pub fn allow_only(&self, user: &str, accepted: &[&str]) -> Result<()> {
        let given = [
            ("--size", self.size.is_some()),
            ("--batch", self.batch.is_some_and(|batch| batch != 1)),
            ("--dtype", self.dtype.is_some()),
            ("--input", !self.input.is_empty()),
            ("--inverse", self.inverse),
            ("--op", self.op.is_some()),
        ];
        match given.into_iter().find(|(flag, given)| *given && !accepted.contains(flag)) {
            Some((flag, _)) => bail!("{flag} does not apply to {user}"),
            None => Ok(()),
        }
    }

    /// Opens the `N` input files, if any were given.
    pub fn files<const N: usize>(&self, kernel: &str) -> Result<Option<[Input; N]>> {
        let given = self.input.len();
        ensure!(given == 0 || given == N, "{kernel} takes {N} --input, not {given}");
        let files = self.input.iter().map(|path| Input::open(path)).collect::<Result<Vec<_>>>()?;
        Ok(files.try_into().ok())
    }

    /// The shape that `--batch` and `--size` give: `(size,)`, or `(batch, size)` for several. With
    /// neither, it is `default`; a size alone means a batch of one.
    pub fn batch_shape(&self, [default_batch, default_size]: [usize; 2]) -> Result<Vec<usize>> {
        let (batch, size) = match &self.size {
            Some(size) => {
                let parsed = size.parse().ok();
                (
                    1,
                    parsed
                        .with_context(|| format!("--size must be a whole number, not `{size}`"))?,
                )
            }
            None => (default_batch, default_size),
        };
        let batch = self.batch.unwrap_or(batch);
        ensure!(
            (1..=MAX_ELEMENTS).contains(&batch.saturating_mul(size)),
            "--size times --batch must be from 1 to {MAX_ELEMENTS}, not {size} times {batch}"
        );
        Ok(if batch == 1 { vec![size] } else { vec![batch, size] })
    }

    /// Operands of these lengths, drawn from the seed.
    pub fn noise<T: Noise, const N: usize>(&self, lengths: [usize; N]) -> [Vec<T>; N] {
        let mut rng = Pcg64::seed_from_u64(self.seed);
        lengths.map(|length| (0..length).map(|_| T::draw(&mut rng)).collect())
    }
}

/// An element that can be drawn at random: any integer, or parts between −1 and 1.
pub trait Noise {
    /// Draws one.
    fn draw(rng: &mut Pcg64) -> Self;
}

impl Noise for i32 {
    fn draw(rng: &mut Pcg64) -> Self {
        rng.random()
    }
}

impl Noise for f32 {
    fn draw(rng: &mut Pcg64) -> Self {
        // Drawn in double precision, so that small values use their whole mantissa too.
        rng.random_range(-1.0..1.0_f64) as f32
    }
}

impl Noise for Complex32 {
    fn draw(rng: &mut Pcg64) -> Self {
        Self::new(f32::draw(rng), f32::draw(rng))
    }
}
