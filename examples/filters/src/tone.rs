use ferrogate::prelude::*;

const POINTS: usize = 1024;
const BIN: usize = 100;

/// The same as `examples/power` builds by hand.
#[kernel(map)]
pub fn power(z: Complex32) -> f32 {
    z.re * z.re + z.im * z.im
}

/// The place of each row's greatest element.
#[kernel(argmax)]
pub fn strongest(x: f32) -> f32 {
    x
}

/// Finds a tone in its power spectrum.
pub struct Tone;

impl App for Tone {
    fn name(&self) -> &'static str {
        "tone"
    }

    fn built_in(&self) -> Body {
        Body::new(POINTS * size_of::<Complex32>(), |context, _| {
            let step = std::f32::consts::TAU * BIN as f32 / POINTS as f32;
            let tone: Array<_> = (0..POINTS).map(|n| Complex32::cis(step * n as f32)).collect();
            let spectrum = context.submit(tasks::Fft::forward(tone)).output();
            let powers = context.submit(POWER.task(&[POINTS], spectrum, ())?).output();
            let bins = context.call(STRONGEST.task(&[POINTS], powers, ())?)?;
            let bin = context.read(&bins)?[0] as usize;
            let mut answer = Answer::new(format!("a tone in bin {bin}"), [("bin", bin.into())]);
            answer.expect_exactly("bin", BIN);
            Ok(answer)
        })
    }
}
