//! One step of an FFT on a CPU, which lets units with half the length do the rest.

use std::f64::consts::PI;

use bytemuck::{cast_slice, cast_vec};
use ferrogate_exercise::operands_of;
use ferrogate_kernels::golden::widen;
use ferrogate_runtime::Complex32;
use ferrogate_runtime::tasks::{Direction, Stage};
use num_complex::{Complex64, c32};

use super::{Call, Words, Work};
use crate::{Data, Dtype};

/// Takes every other sample of a frame.
#[derive(Clone, Copy, Debug)]
pub struct Decimate {
    /// It starts from the second sample.
    pub is_odd: bool,
    /// A factor on each. A small one keeps the halves' transforms from overflowing.
    pub gain: f32,
}

/// Makes a frame's transform from those of its even and its odd samples.
#[derive(Clone, Copy, Debug)]
pub struct Butterfly {
    /// Which way.
    pub direction: Direction,
    /// A factor on each bin.
    pub gain: f32,
}

impl Work for Decimate {
    fn bind(&self, operands: &[Data]) -> Result<Call, String> {
        let [frame] = operands_of(operands, Dtype::Complex64)?;
        if frame.frame != Some(frame.len()) || frame.len() % 2 == 1 {
            return Err(format!("takes one frame of an even length, not {frame}"));
        }
        let (half, phase, gain) = (frame.len() / 2, usize::from(self.is_odd), self.gain);
        let pick = move |frame: &[&[Complex32]], kept: &mut [Complex32]| {
            kept.iter_mut()
                .zip(frame[0].chunks(2))
                .for_each(|(kept, pair)| *kept = pair[phase] * gain);
        };
        let call = Call::new(Data::of::<Complex32>(half), 1, [true], move |_, operands| {
            Stage::making("decimate", 2 * half, operands.into_iter().map(Words::cast), half, pick)
                .cast()
        });
        Ok(call.in_double(move |it| {
            it[0]
                .chunks(2)
                .skip(phase)
                .step_by(2)
                .flatten()
                .map(|part| part * f64::from(gain))
                .collect()
        }))
    }
}

impl Work for Butterfly {
    fn bind(&self, operands: &[Data]) -> Result<Call, String> {
        let ([even, odd], butterfly) = (operands_of(operands, Dtype::Complex64)?, *self);
        let half = even.len();
        if [even, odd].iter().any(|it| it.len() != half || it.frame != Some(half)) {
            return Err(format!("takes two frames of one length, not {even} and {odd}"));
        }
        let join = move |halves: &[&[Complex32]], frame: &mut [Complex32]| {
            for (bin, (&even, &odd)) in halves[0].iter().zip(halves[1]).enumerate() {
                let pair = butterfly.pair(bin, half, widen(even), widen(odd));
                [frame[bin], frame[half + bin]] = pair.map(|it| c32(it.re as f32, it.im as f32));
            }
        };
        let call = Call::new(Data::of::<Complex32>(2 * half), 1, [true; 2], move |_, operands| {
            let halves = operands.into_iter().map(Words::cast);
            Stage::making("butterfly", 10 * half, halves, 2 * half, join).cast()
        });
        Ok(call.in_double(move |halves| {
            let [even, odd] = [halves[0], halves[1]].map(cast_slice);
            let bin =
                |at| butterfly.pair(at % half, half, even[at % half], odd[at % half])[at / half];
            cast_vec((0..2 * half).map(bin).collect())
        }))
    }
}

impl Butterfly {
    /// The frame's bins at `bin` and `half` further on.
    fn pair(self, bin: usize, half: usize, even: Complex64, odd: Complex64) -> [Complex64; 2] {
        let (turn, scale) =
            if self.direction == Direction::Forward { (-PI, 1.0) } else { (PI, 0.5) };
        let turned = odd * Complex64::cis(turn * bin as f64 / half as f64);
        [even + turned, even - turned].map(|bin| bin * scale * f64::from(self.gain))
    }
}
