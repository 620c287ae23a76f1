//! What the user asks of a kernel.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use ferrogate_spec::design::{Design, Unit};
use ferrogate_spec::dtype::{Dtype, Typed};
use ferrogate_spec::kernel::Kernel;
use ferrogate_spec::suggest::advice;
use num_complex::Complex32;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::npy::{Array, Input, MAX_ELEMENTS};

const DEFAULT_ELEMENTS: usize = 65_536;
const BRIEF_ELEMENTS: usize = 256;

/// The operands and options of one run. Each kernel takes those that apply to it.
#[derive(Args, Clone, Debug, Default)]
pub struct Request {
    /// Points of an FFT, elements of a ZIP row, MxKxN of a matmul, or WxH of a convolution
    #[arg(long, conflicts_with = "input")]
    pub size: Option<String>,
    /// Frames of an FFT or a convolution, or rows of a ZIP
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
    /// One of the kernel's operations. ZIP: add, sub, mul (the default), div or mul-conj.
    /// Convolution: gaussian, sobel, sharpen or emboss
    #[arg(long)]
    pub op: Option<String>,
    /// The unit to use, such as fft2 [default: the first that suits]
    #[arg(long, value_name = "NAME", requires = "kernel")]
    pub unit: Option<String>,
    /// Where no size is given, take a small one instead of one that shows the sustained rate.
    #[arg(skip)]
    pub brief: bool,
}

impl Request {
    /// As with `--size`.
    pub fn sized(size: impl Display) -> Self {
        Self { size: Some(size.to_string()), ..Self::default() }
    }

    /// As with `--batch`.
    pub fn times(self, batch: usize) -> Self {
        Self { batch: Some(batch), ..self }
    }

    /// As with `--op`.
    pub fn doing(self, op: &str) -> Self {
        Self { op: Some(op.to_owned()), ..self }
    }

    /// Whether it leaves the size to the kernel.
    pub fn is_unsized(&self) -> bool {
        self.size.is_none() && self.input.is_empty()
    }

    /// The words of a command line that asks for the same, and for those of `more` that have a value.
    pub fn words<const N: usize>(&self, more: [(&str, Option<String>); N]) -> Vec<String> {
        let options = [
            ("--size", self.size.clone()),
            ("--batch", self.batch.map(|batch| batch.to_string())),
            ("--dtype", self.dtype.map(|dtype| dtype.to_string())),
            ("--op", self.op.clone()),
            ("--unit", self.unit.clone()),
            ("--seed", Some(self.seed.to_string())),
        ];
        let inputs = self.input.iter().map(|path| ("--input", Some(path.display().to_string())));
        let all = inputs.chain(options).chain(more);
        let pairs = all.filter_map(|(flag, value)| Some([flag.into(), value?]));
        pairs.flatten().chain(self.inverse.then(|| "--inverse".into())).collect()
    }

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

    /// The first unit of that kernel which `--unit` allows.
    pub fn unit_of<'a>(&self, design: &'a Design, kernel: &Kernel) -> Result<&'a Unit> {
        Ok(self.units(design, kernel.name, |unit| unit.kernel == kernel)?[0])
    }

    /// The units that `--unit` allows and that `suits`; at least one. If there is none, the error
    /// names a shipped design that has such a `wanted` unit.
    pub fn units<'a>(
        &self,
        design: &'a Design,
        wanted: &str,
        suits: impl Fn(&Unit) -> bool,
    ) -> Result<Vec<&'a Unit>> {
        let units: Vec<_> = design.units.iter().filter(|unit| suits(unit)).collect();
        if units.is_empty() {
            let fix = match Design::all_shipped().find(|other| other.units.iter().any(&suits)) {
                Some(other) => format!("try `--design {}`", other.name),
                None => "give `--design` a design file that has one".to_owned(),
            };
            bail!("design `{}` has no {wanted} unit; {fix}", design.name);
        }
        let Some(name) = &self.unit else { return Ok(units) };
        let choices = || advice(name, units.iter().map(|unit| &unit.name));
        let named = units.iter().find(|unit| unit.name == *name);
        Ok(vec![named.with_context(|| format!("`{name}` is no {wanted} unit; {}", choices()))?])
    }

    /// The one of the named `choices` that `--op` asks for, if it is given.
    pub fn op<T, const N: usize>(&self, choices: [(&str, T); N]) -> Result<Option<T>> {
        let Some(op) = &self.op else { return Ok(None) };
        let fix = advice(op, choices.iter().map(|(name, _)| name));
        match choices.into_iter().find(|(name, _)| name == op) {
            Some((_, choice)) => Ok(Some(choice)),
            None => bail!("--op cannot be `{op}`; {fix}"),
        }
    }

    /// The sides that `--size` gives in a `form` such as `WxH`. One number stands for all.
    pub fn sides<const N: usize>(&self, form: &str) -> Result<Option<[usize; N]>> {
        let Some(size) = &self.size else { return Ok(None) };
        let sides = size.split(['x', 'X', '×']).map(|side| side.parse().ok().filter(|&it| it > 0));
        let sides = sides.collect::<Option<Vec<usize>>>().and_then(|sides| match sides[..] {
            [side] => Some([side; N]),
            _ => sides.try_into().ok(),
        });
        ensure!(sides.is_some(), "--size must be {form} with each at least 1, not `{size}`");
        Ok(sides)
    }

    /// `N` operands of one shape, for a kernel that works element by element: the input files, or
    /// else noise of `--batch` rows of `--size`.
    pub fn operands<T: Typed + bytemuck::Pod + Noise, const N: usize>(
        &self,
        kernel: &str,
    ) -> Result<[Array<T>; N]> {
        let Some(files) = self.files::<N>(kernel)? else {
            let default_size = if self.brief { BRIEF_ELEMENTS } else { DEFAULT_ELEMENTS };
            let shape = self.batch_shape([1, default_size])?;
            let operands = self.noise([shape.iter().product(); N]);
            return Ok(operands.map(|elements| Array { shape: shape.clone(), elements }));
        };
        if let Some(odd) = files.iter().find(|file| file.shape != files[0].shape) {
            let (first, odd) = (files[0].describe(), odd.describe());
            bail!("{first} and {odd}, but {kernel} takes operands of one shape");
        }
        let mut operands = std::array::from_fn(|_| Array { shape: vec![], elements: vec![] });
        for (operand, file) in operands.iter_mut().zip(files) {
            *operand = Array { shape: file.shape.clone(), elements: super::read(file)? };
        }
        Ok(operands)
    }

    /// Opens the `N` input files, if any were given.
    pub fn files<const N: usize>(&self, kernel: &str) -> Result<Option<[Input; N]>> {
        let given = self.input.len();
        ensure!(given == 0 || given == N, "{kernel} takes {N} --input, not {given}");
        let files =
            self.input.iter().map(|path| Input::open(path)).collect::<Result<Vec<_>, _>>()?;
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

impl Noise for u32 {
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
