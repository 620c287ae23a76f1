//! Measures the costs that the scheduler plans with, and keeps them.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use ferrogate_driver::{Bus, CACHE_LINE, Complex32, Driver};
use ferrogate_kernels::matmul::Element;
use ferrogate_kernels::{fft, zip};
use ferrogate_spec::kernels::fft::Direction;
use ferrogate_spec::kernels::zip::Operation;
use ferrogate_spec::registers::BASE_ADDRESS;
use ferrogate_spec::shape::Shape;
use ferrogate_trace::median;
use toml::Table;

use super::bus;
use crate::exercise::Request;
use crate::registry;

const FILE: &str = "costs.toml";
const REPEATS: usize = 7;
const POINTS: usize = 1024;
const FRAMES: usize = 8;
const SIDE: usize = 64;
/// More than the L2 cache holds.
const COPY_WORDS: usize = 1 << 18;
const FLOPS_PER_PRODUCT: usize = 6;
const ACCESSES_PER_JOB: usize = 10;

/// Costs in nanoseconds, under the names of the runtime's cost file.
pub fn measure(driver: &mut Driver) -> Result<Table> {
    let costs = [&arithmetic()?[..], &transfers(driver)?, &signalling(driver)?].concat();
    let rounded = |(name, ns): (&str, f64)| (name.into(), ((ns * 1e3).round() / 1e3).into());
    Ok(costs.into_iter().map(rounded).collect())
}

/// Keeps `costs` for later runs, and says where.
pub fn save(costs: &Table) -> Result<PathBuf> {
    let text = format!("# Nanoseconds, as `ferrogate selftest` measured them.\n{costs}");
    super::save(FILE, text.as_bytes()).map(|()| super::saved(FILE))
}

/// The file that [`save`] wrote, if it ever ran here.
pub fn saved() -> Option<PathBuf> {
    Some(super::saved(FILE)).filter(|path| path.exists())
}

fn arithmetic() -> Result<[(&'static str, f64); 3]> {
    let request = Request::default();
    let [a, b, mut c] = request.noise::<Complex32, 3>([POINTS * FRAMES; 3]);
    let flop = time(FLOPS_PER_PRODUCT * c.len(), || {
        zip::apply_all(Operation::Mul, &a, &b, black_box(&mut c));
        Ok(())
    })?;
    let point_stage = time(c.len() * POINTS.ilog2() as usize, || {
        fft::transform(Direction::Forward, POINTS, black_box(&mut c));
        Ok(())
    })?;
    let [a, b, mut c] = request.noise::<f32, 3>([SIDE * SIDE; 3]);
    let multiply_accumulate = time(SIDE.pow(3), || {
        f32::multiply(Shape { m: SIDE, k: SIDE, n: SIDE }, &a, &b, black_box(&mut c));
        Ok(())
    })?;
    Ok([
        ("flop", flop),
        ("fft_point_stage", point_stage),
        ("multiply_accumulate", multiply_accumulate),
    ])
}

fn transfers(driver: &mut Driver) -> Result<[(&'static str, f64); 3]> {
    let data = vec![1_u32; COPY_WORDS];
    let (buffer, bytes) = (driver.upload(&data)?, size_of_val(&data[..]));
    let whole = buffer.address()..buffer.address() + bytes as u32;
    let line = whole.start..whole.start + CACHE_LINE;
    let bus = bus(driver)?;

    let copy = time(bytes, || {
        black_box(bus.memory(whole.clone())).copy_from_slice(&data);
        Ok(())
    })?;
    // A clean has work to do only after a copy.
    let round_trip = time(bytes, || {
        bus.memory(whole.clone()).copy_from_slice(&data);
        bus.sync_for_device(whole.clone())?;
        Ok(bus.sync_for_cpu(whole.clone())?)
    })?;
    let call = time(1, || Ok(bus.sync_for_device(line.clone())?))?;
    let sync = (round_trip - copy).max(0.0) / 2.0;
    Ok([("copy_byte", copy), ("sync_byte", sync), ("sync_call", call)])
}

fn signalling(driver: &mut Driver) -> Result<[(&'static str, f64); 2]> {
    let design = driver.design().clone();
    let exercise = registry::exercise(design.units[0].kernel.name)?;
    let trial = exercise.prepare(&Request { brief: true, ..Request::default() }, &design)?;
    let spin = bus(driver)?.set_spin(Duration::ZERO);
    // What the driver waited beyond the unit's own work.
    let interrupt = repeated(|| {
        let run = trial.run(driver)?;
        let cycles = run.cycles.saturating_sub(run.counters.busy_cycles.into());
        Ok(cycles as f64 * f64::from(design.clock_period_ns()))
    })?;
    let bus = bus(driver)?;
    bus.set_spin(spin);
    let mut access = |_| bus.read(BASE_ADDRESS).map(drop);
    let submit = time(1, || Ok((0..ACCESSES_PER_JOB).try_for_each(&mut access)?))?;
    Ok([("submit", submit), ("interrupt", interrupt)])
}

/// Nanoseconds for each of the `count` things that `work` does.
fn time(count: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    repeated(|| {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_nanos() as f64 / count as f64)
    })
}

/// The median of several samples.
fn repeated(sample: impl FnMut() -> Result<f64>) -> Result<f64> {
    std::iter::repeat_with(sample).take(REPEATS).collect::<Result<_>>().map(median)
}
