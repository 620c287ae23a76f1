//! 2-D convolution of RGBA8 frames.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kernel::Setting::Number;
use crate::kernel::{Arguments, Count, Kernel, Parameter};

/// The widest frame of one job, in pixels.
pub const MAX_WIDTH: usize = 1920;
/// The bits of a weight that follow its binary point.
pub const FRACTION_BITS: u32 = 8;
/// The longest side of any mask. With it, every sum still fits an `i32`.
pub const MAX_SIDE: usize = 15;

/// The largest mask of one unit.
pub const SIDE: Parameter = Parameter {
    name: "side",
    meaning: "the side of the largest mask",
    default: Number(3),
    choices: &[Number(3), Number(5)],
};

/// The convolution accelerator.
pub const KERNEL: Kernel = Kernel {
    name: "conv",
    id: 4,
    parameters: &[SIDE],
    arguments: <Job>::LAYOUT,
    readers: Count::Fixed(1),
    writers: Count::Fixed(1),
};

/// Red in the lowest byte, then green, blue and alpha.
pub type Pixel = u32;

/// The size of a frame, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl Size {
    /// The pixels in a frame, or `usize::MAX` if there are more.
    pub fn pixels(self) -> usize {
        self.width.saturating_mul(self.height)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A square of fixed-point weights. It is not flipped: the first weighs the top left pixel.
///
/// ```
/// use ferrogate_spec::kernels::conv::Mask;
///
/// assert_eq!(Mask::new(&[1.0 / 9.0; 9])?.weights(), [28; 9]);
/// assert!(Mask::new(&[1.0; 4]).is_err());
/// # Ok::<(), ferrogate_spec::kernels::conv::MaskError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Vec<i16>", into = "Vec<i16>")]
pub struct Mask(Vec<i16>);

/// Why some numbers are not a [`Mask`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MaskError {
    /// There is no such square.
    #[error("a mask is a square with an odd side up to {MAX_SIDE}, such as 3x3, not {0} numbers")]
    Count(usize),
    /// One does not fit 16 bits.
    #[error("a coefficient must be from -128 to 127.996, not {0}; scale the mask down")]
    Coefficient(f32),
}

/// The name, coefficients and divisor of each standard mask.
const STANDARD: [(&str, [i8; 9], f32); 4] = [
    ("gaussian", [1, 2, 1, 2, 4, 2, 1, 2, 1], 16.0),
    ("sobel", [-1, 0, 1, -2, 0, 2, -1, 0, 1], 1.0),
    ("sharpen", [0, -1, 0, -1, 5, -1, 0, -1, 0], 1.0),
    ("emboss", [-2, -1, 0, -1, 1, 1, 0, 1, 2], 1.0),
];

impl Mask {
    /// Rounds row-major coefficients to the nearest 256th, and a tie to the even one.
    pub fn new(coefficients: &[f32]) -> Result<Self, MaskError> {
        let weight = |&coefficient: &f32| {
            let scaled = (coefficient * (1 << FRACTION_BITS) as f32).round_ties_even();
            let fits = (i16::MIN.into()..=i16::MAX.into()).contains(&scaled);
            fits.then_some(scaled as i16).ok_or(MaskError::Coefficient(coefficient))
        };
        coefficients.iter().map(weight).collect::<Result<Vec<_>, _>>()?.try_into()
    }

    /// The standard 3×3 masks by name: `gaussian`, `sobel`, `sharpen` and `emboss`.
    pub fn standard() -> [(&'static str, Self); 4] {
        STANDARD.map(|(name, coefficients, divisor)| {
            let mask = Self::new(&coefficients.map(|it| f32::from(it) / divisor));
            (name, mask.expect("the standard masks are valid"))
        })
    }

    /// The weights in row-major order, in 256ths.
    pub fn weights(&self) -> &[i16] {
        &self.0
    }

    /// Its rows, which are as many as its columns.
    pub fn side(&self) -> usize {
        self.0.len().isqrt()
    }

    /// How many pixels it covers on each side of its centre.
    pub fn reach(&self) -> usize {
        self.side() / 2
    }

    /// The row, column and value of each weight that is not zero.
    pub fn taps(&self) -> impl Iterator<Item = (usize, usize, i16)> {
        let side = self.side();
        let taps = self.0.iter().enumerate().filter(|(_, weight)| **weight != 0);
        taps.map(move |(position, &weight)| (position / side, position % side, weight))
    }
}

impl TryFrom<Vec<i16>> for Mask {
    type Error = MaskError;

    /// Takes weights that are 256ths already.
    fn try_from(weights: Vec<i16>) -> Result<Self, MaskError> {
        let side = weights.len().isqrt();
        match side * side == weights.len() && side % 2 == 1 && side <= MAX_SIDE {
            true => Ok(Self(weights)),
            false => Err(MaskError::Count(weights.len())),
        }
    }
}

impl From<Mask> for Vec<i16> {
    fn from(mask: Mask) -> Self {
        mask.0
    }
}

crate::arguments! {
    /// Filters `frames` frames, whose rows have no gaps. The destination may be the source.
    ///
    /// The weights come first, so that software and hardware can reach them by number.
    pub struct Job {
        /// Weights 0 (low half) and 1 of the unit's square, row by row, as signed 256ths
        mask0,
        /// Weights 2 and 3
        mask1,
        /// Weights 4 and 5
        mask2,
        /// Weights 6 and 7
        mask3,
        /// Weights 8 and 9. A 3×3 unit reads no further
        mask4,
        /// Weights 10 and 11
        mask5,
        /// Weights 12 and 13
        mask6,
        /// Weights 14 and 15
        mask7,
        /// Weights 16 and 17
        mask8,
        /// Weights 18 and 19
        mask9,
        /// Weights 20 and 21
        mask10,
        /// Weights 22 and 23
        mask11,
        /// Weight 24
        mask12,
        /// Address of the first input frame
        source,
        /// Bytes from one input frame to the next
        source_stride,
        /// Address of the first output frame
        destination,
        /// Bytes from one output frame to the next
        destination_stride,
        /// Pixels in a row, from 1 to 1,920
        width,
        /// Rows in a frame, at least 1
        height,
        /// Number of frames, at least 1
        frames,
    }
}

impl Job {
    /// Sets `mask` in the middle of the square of a unit with that `side`, which is no shorter.
    pub fn with_mask(mut self, mask: &Mask, side: usize) -> Self {
        let margin = side / 2 - mask.reach();
        let mut words = self.words_mut();
        for (row, column, weight) in mask.taps() {
            let position = (margin + row) * side + margin + column;
            *words[position / 2] |= u32::from(weight as u16) << (16 * (position % 2));
        }
        self
    }
}
