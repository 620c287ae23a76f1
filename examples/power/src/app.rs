use ferrogate::prelude::*;

const POINTS: usize = 1024;
const BIN: usize = 100;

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
            let powers = context.call(Task::of(crate::software::Power(POINTS), vec![spectrum]))?;
            let bin = context.read(&powers)?.iter().take_while(|&&power| power < 1.0).count();
            let mut answer = Answer::new(format!("a tone in bin {bin}"), [("bin", bin.into())]);
            answer.expect_exactly("bin", BIN);
            Ok(answer)
        })
    }
}
