//! A radar correlator: finds the lag of an echo by cross-correlating it with the chirp.

use std::f64::consts::PI;

use ferrogate_runtime::tasks::{Fft, Operation, Stage, Zip};
use ferrogate_runtime::{Complex32, Context, Error};
use rand::Rng;

use crate::{Answer, App, Body, Input, InputError, Padding, SceneRng, signal};

/// Samples in the chirp, and in a received signal.
const SAMPLES: usize = 256;
/// The received samples that enter the correlation.
const WINDOW: usize = 129;
/// The correlation's length.
const POINTS: usize = 2 * SAMPLES;
const BANDWIDTH_HZ: f64 = 500_000.0;
const PULSE_SECONDS: f64 = 0.000_512;
/// Lags are reported as CEDR's correlator reports them.
const SAMPLES_PER_LAG: f64 = 1000.0;
/// The scene and the correlation's operands.
const BYTES: usize = 4 * POINTS * size_of::<Complex32>();

/// Reads `time_input.txt`, the chirp's sample times, and `received_input.txt`, pairs of real and
/// imaginary parts. Answers with `lag`.
#[derive(Clone, Copy, Debug)]
pub struct Radar;

#[derive(Clone)]
struct Scene {
    times: Vec<f64>,
    received: Vec<Complex32>,
}

impl App for Radar {
    fn name(&self) -> &'static str {
        "radar"
    }

    fn built_in(&self) -> Body {
        Body::new(BYTES, |context, rng| {
            let delay = rng.random_range(1..=WINDOW / 2);
            let mut answer = correlate(context, Scene::with_echo(rng, delay))?;
            answer.expect_exactly("lag", delay as f64 / SAMPLES_PER_LAG);
            Ok(answer)
        })
    }

    fn read(&self, input: &mut Input) -> Result<Body, InputError> {
        let (times, received) = (input.table("time_input")?, input.table("received_input")?);
        let times = input.reals(times, [1, SAMPLES])?;
        let received = input.samples(received, [1, SAMPLES], Padding::Zeros)?;
        let scene = Scene { times, received };
        Ok(Body::new(BYTES, move |context, _| correlate(context, scene.clone())))
    }
}

impl Scene {
    /// A weak echo in noise.
    fn with_echo(rng: &mut SceneRng, delay: usize) -> Self {
        let times: Vec<_> = (0..SAMPLES).map(|sample| sample as f64 / BANDWIDTH_HZ).collect();
        let mut received = signal::noise(rng, SAMPLES, 0.1);
        received[delay..].iter_mut().zip(&times).for_each(|(sum, &time)| *sum += chirp(time) * 0.5);
        Self { times, received }
    }
}

fn chirp(time: f64) -> Complex32 {
    // The time is squared first, as in CEDR. Its sample files reach phases of 3e11 radians, where
    // the order of the roundings decides which peak wins.
    let (sin, cos) = (PI * BANDWIDTH_HZ / PULSE_SECONDS * (time * time)).sin_cos();
    Complex32::new(sin as f32, cos as f32)
}

fn correlate(context: &Context, scene: Scene) -> Result<Answer, Error> {
    let Scene { times, mut received } = scene;
    received.truncate(WINDOW);
    received.resize(POINTS, Complex32::ZERO);
    let received = context.submit(Fft::forward(received));

    let sent = Stage::filling("chirp", SAMPLES * signal::PHASOR_FLOPS, POINTS, |sent| {
        sent[SAMPLES..].iter_mut().zip(times).for_each(|(sample, time)| *sample = chirp(time));
    });
    let sent = context.submit(Fft::forward(context.submit(sent)));
    let product = context.submit(Zip::of(Operation::MulConj, sent, received));
    let correlation = context.submit(Fft::inverse(product));
    let peak = context.call(Stage::reading("peak", POINTS, [correlation], |rows| peak(rows[0])))?;

    let lag = peak?.map(|peak| (SAMPLES as f64 - peak as f64) / SAMPLES_PER_LAG);
    let summary =
        lag.map_or("no echo: the signal is all zeros".to_owned(), |lag| format!("lag {lag}"));
    Ok(Answer::new(summary, [("lag", lag.into())]))
}

/// The first position of the largest real part, unless there is no signal at all.
fn peak(correlation: &[Complex32]) -> Result<Option<usize>, Error> {
    if !correlation.iter().all(|value| value.is_finite()) {
        return Err(signal::overflow());
    }
    if correlation.iter().all(|value| *value == Complex32::ZERO) {
        return Ok(None);
    }
    let higher = |best: usize, next: usize| {
        if correlation[next].re > correlation[best].re { next } else { best }
    };
    Ok((0..correlation.len()).reduce(higher))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vast_phase_rounds_as_it_does_in_numpy() {
        assert!((chirp(8.1) - Complex32::new(2.1363e-05, -1.0)).norm() < 1e-6);
    }
}
