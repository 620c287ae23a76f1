//! A radar correlator: finds the lag of an echo by cross-correlating it with the chirp.

use std::f64::consts::PI;
use std::path::Path;

use ferrogate_runtime::tasks::{Fft, Operation, Stage, Zip};
use ferrogate_runtime::{Complex32, Context, Error};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::Map;

use crate::{Answer, App, Body, InputError, numbers};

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
/// About what a sine and a cosine take together.
const FLOPS_PER_CHIRP_SAMPLE: usize = 60;

/// Reads `time_input.txt`, the chirp's sample times, and `received_input.txt`, pairs of real and
/// imaginary parts. Answers with `lag`.
#[derive(Clone, Copy, Debug)]
pub struct Radar;

#[derive(Clone)]
struct Scene {
    times: Vec<f64>,
    received: Vec<Complex32>,
    known_lag: Option<f64>,
}

impl App for Radar {
    fn name(&self) -> &'static str {
        "radar"
    }

    fn load(&self, input: Option<&Path>, warn: &mut dyn FnMut(String)) -> Result<Body, InputError> {
        let Some(folder) = input else {
            return Ok(Box::new(|context, seed| correlate(context, Scene::with_echo(seed))));
        };
        let times = numbers::read(&folder.join("time_input.txt"), SAMPLES, warn)?;
        let parts = numbers::read(&folder.join("received_input.txt"), 2 * SAMPLES, warn)?;
        let received = parts.chunks(2).map(|pair| Complex32::new(pair[0] as f32, pair[1] as f32));
        let scene = Scene { times, received: received.collect(), known_lag: None };
        Ok(Box::new(move |context, _| correlate(context, scene.clone())))
    }
}

impl Scene {
    /// A weak echo in noise, early enough for a good part of it to fall in the window.
    fn with_echo(seed: u64) -> Self {
        let mut rng = Pcg64::seed_from_u64(seed);
        let delay = rng.random_range(1..=64_u8).into();
        let times: Vec<_> = (0..SAMPLES).map(|sample| sample as f64 / BANDWIDTH_HZ).collect();
        let received = (0..SAMPLES).map(|sample| {
            let echo = sample.checked_sub(delay).map_or(Complex32::ZERO, |sent| chirp(times[sent]));
            let [re, im] = [(); 2].map(|()| rng.random_range(-0.1..0.1));
            echo * 0.5 + Complex32::new(re, im)
        });
        let received = received.collect();
        Self { times, received, known_lag: Some(delay as f64 / SAMPLES_PER_LAG) }
    }
}

fn chirp(time: f64) -> Complex32 {
    // The time is squared first, as in CEDR. Its sample files reach phases of 3e11 radians, where
    // the order of the roundings decides which peak wins.
    let (sin, cos) = (PI * BANDWIDTH_HZ / PULSE_SECONDS * (time * time)).sin_cos();
    Complex32::new(sin as f32, cos as f32)
}

fn correlate(context: &Context, scene: Scene) -> Result<Answer, Error> {
    let Scene { times, mut received, known_lag } = scene;
    received.truncate(WINDOW);
    received.resize(POINTS, Complex32::ZERO);
    let received = context.submit(Fft::forward(received));

    let sent = context.call(Stage {
        name: "chirp",
        flops: SAMPLES * FLOPS_PER_CHIRP_SAMPLE,
        body: || {
            [Complex32::ZERO; SAMPLES].into_iter().chain(times.into_iter().map(chirp)).collect()
        },
    })?;
    let (a, b) = (context.call(Fft::forward(sent))?, received.wait()?);
    let product = context.call(Zip { operation: Operation::MulConj, a, b })?;
    let correlation = context.call(Fft::inverse(product))?;
    let peak =
        context.call(Stage { name: "peak", flops: POINTS, body: move || peak(&correlation) })?;

    let lag =
        peak.map_err(Error::Invalid)?.map(|peak| (SAMPLES as f64 - peak as f64) / SAMPLES_PER_LAG);
    let mut answer = Answer {
        values: Map::from_iter([("lag".to_owned(), lag.into())]),
        summary: lag
            .map_or("no echo: the signal is all zeros".to_owned(), |lag| format!("lag {lag}")),
        passed: known_lag.map(|known| Some(known) == lag),
    };
    if let Some(known) = known_lag {
        answer.values.insert("expected_lag".to_owned(), known.into());
        answer.summary += &format!(", expected {known}");
    }
    Ok(answer)
}

/// The first position of the largest real part, unless there is no signal at all.
fn peak(correlation: &[Complex32]) -> Result<Option<usize>, String> {
    if !correlation.iter().all(|value| value.is_finite()) {
        return Err("the correlation overflows; scale the received signal down".to_owned());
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
