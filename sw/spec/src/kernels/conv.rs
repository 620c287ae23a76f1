//! 2-D convolution of RGBA8 frames.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::kernel::Setting::Number;
use crate::kernel::{Arguments, Count, Kernel, Parameter};

/// The widest frame of one job, in pixels.
pub const MAX_WIDTH: usize = 1920;
/// The bits of a unit's weight that follow its binary point. With this many, the rounding of the
/// largest mask's weights moves a sum of 8-bit colours by less than half a level.
pub const FRACTION_BITS: u32 = 16;
/// The same for 16-bit colours, which only a CPU filters.
pub const FINE_FRACTION_BITS: u32 = 24;
/// The longest side of any mask.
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
    // Units with the id 4 took their weights in another form, and the driver must refuse them.
    id: 5,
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
/// assert!(Mask::new(&[1.0 / 9.0; 9])?.weights(16).eq([7282; 9]));
/// assert!(Mask::new(&[1.0; 4]).is_err());
/// # Ok::<(), ferrogate_spec::kernels::conv::MaskError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Vec<i32>", into = "Vec<i32>")]
pub struct Mask(Vec<i32>);

/// Why some numbers are not a [`Mask`].
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MaskError {
    /// There is no such square.
    #[error("a mask is a square with an odd side up to {MAX_SIDE}, such as 3x3, not {0} numbers")]
    Count(usize),
    /// One is too large.
    #[error("a coefficient must be from -128 to 127.99999, not {0}; scale the mask down")]
    Coefficient(f64),
}

/// The name, coefficients and divisor of each standard mask.
const STANDARD: [(&str, [i8; 9], f64); 4] = [
    ("gaussian", [1, 2, 1, 2, 4, 2, 1, 2, 1], 16.0),
    ("sobel", [-1, 0, 1, -2, 0, 2, -1, 0, 1], 1.0),
    ("sharpen", [0, -1, 0, -1, 5, -1, 0, -1, 0], 1.0),
    ("emboss", [-2, -1, 0, -1, 1, 1, 0, 1, 2], 1.0),
];

impl Mask {
    /// Takes row-major coefficients.
    pub fn new(coefficients: &[impl Copy + Into<f64>]) -> Result<Self, MaskError> {
        let weight = |coefficient: f64| match (-128.0..=127.99999).contains(&coefficient) {
            true => Ok((coefficient * f64::from(1 << FINE_FRACTION_BITS)).round() as i32),
            false => Err(MaskError::Coefficient(coefficient)),
        };
        let weights = coefficients.iter().map(|&coefficient| weight(coefficient.into()));
        weights.collect::<Result<Vec<_>, _>>()?.try_into()
    }

    /// The standard 3×3 masks by name: `gaussian`, `sobel`, `sharpen` and `emboss`.
    pub fn standard() -> [(&'static str, Self); 4] {
        STANDARD.map(|(name, coefficients, divisor)| {
            let mask = Self::new(&coefficients.map(|it| f64::from(it) / divisor));
            (name, mask.expect("the standard masks are valid"))
        })
    }

    /// The weights in row-major order, rounded to at most [`FINE_FRACTION_BITS`] after the point.
    pub fn weights(&self, fraction_bits: u32) -> impl Iterator<Item = i32> {
        let dropped = FINE_FRACTION_BITS - fraction_bits;
        self.0.iter().map(move |weight| weight.saturating_add((1 << dropped) / 2) >> dropped)
    }

    /// Its rows, which are as many as its columns.
    pub fn side(&self) -> usize {
        self.0.len().isqrt()
    }

    /// How many pixels it covers on each side of its centre.
    pub fn reach(&self) -> usize {
        self.side() / 2
    }

    /// The row, column and value of each of those [`weights`](Self::weights) that is not zero.
    pub fn taps(&self, fraction_bits: u32) -> impl Iterator<Item = (usize, usize, i32)> {
        let side = self.side();
        let taps = self.weights(fraction_bits).enumerate().filter(|&(_, weight)| weight != 0);
        taps.map(move |(position, weight)| (position / side, position % side, weight))
    }
}

impl TryFrom<Vec<i32>> for Mask {
    type Error = MaskError;

    /// Takes weights that have [`FINE_FRACTION_BITS`] already.
    fn try_from(weights: Vec<i32>) -> Result<Self, MaskError> {
        let side = weights.len().isqrt();
        match side * side == weights.len() && side % 2 == 1 && side <= MAX_SIDE {
            true => Ok(Self(weights)),
            false => Err(MaskError::Count(weights.len())),
        }
    }
}

impl From<Mask> for Vec<i32> {
    fn from(mask: Mask) -> Self {
        mask.0
    }
}

crate::arguments! {
    /// Filters `frames` frames, whose rows have no gaps. The destination may be the source.
    ///
    /// The weights come first, so that software and hardware can reach them by number.
    pub struct Job {
        /// The top left weight of the unit's square, in 65,536ths, as 24 signed bits
        weight0,
        /// Weight 1
        weight1,
        /// Weight 2
        weight2,
        /// Weight 3
        weight3,
        /// Weight 4
        weight4,
        /// Weight 5
        weight5,
        /// Weight 6
        weight6,
        /// Weight 7
        weight7,
        /// Weight 8, row by row. A 3×3 unit reads no further
        weight8,
        /// Weight 9
        weight9,
        /// Weight 10
        weight10,
        /// Weight 11
        weight11,
        /// Weight 12
        weight12,
        /// Weight 13
        weight13,
        /// Weight 14
        weight14,
        /// Weight 15
        weight15,
        /// Weight 16
        weight16,
        /// Weight 17
        weight17,
        /// Weight 18
        weight18,
        /// Weight 19
        weight19,
        /// Weight 20
        weight20,
        /// Weight 21
        weight21,
        /// Weight 22
        weight22,
        /// Weight 23
        weight23,
        /// Weight 24
        weight24,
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
        for (row, column, weight) in mask.taps(FRACTION_BITS) {
            *words[(margin + row) * side + margin + column] = weight as u32;
        }
        self
    }
}
