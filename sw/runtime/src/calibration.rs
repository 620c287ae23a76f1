//! Measures a real board's [`Costs`](crate::Costs).

use std::hint::black_box;
use std::time::{Duration, Instant};

use ferrogate_driver::linux::LinuxBus;
use ferrogate_driver::{Bus, BusError, CACHE_LINE, Complex32, Driver, Error};
use ferrogate_kernels::matmul::Element;
use ferrogate_kernels::{fft, zip};
use ferrogate_spec::kernels::fft::Direction;
use ferrogate_spec::kernels::zip::Operation;
use ferrogate_spec::registers::BASE_ADDRESS;
use ferrogate_spec::shape::Shape;
use toml::Table;

use crate::costs::CACHED_COPY_BYTES;

const REPEATS: usize = 7;
const POINTS: usize = 1024;
const FRAMES: usize = 8;
const SIDE: usize = 64;
/// More than the L2 cache holds. A smaller DMA memory is copied whole.
const COPY_WORDS: usize = 1 << 18;
const FLOPS_PER_PRODUCT: usize = 6;
const ACCESSES_PER_JOB: usize = 10;

/// Costs in nanoseconds, under the names of a cost file.
///
/// `short_job` runs a job on any unit, and gives the cycles that the driver waited beyond the unit's
/// own work.
pub fn measure<E: From<Error>>(
    driver: &mut Driver,
    mut short_job: impl FnMut(&mut Driver) -> Result<u64, E>,
) -> Result<Table, E> {
    let period_ns = f64::from(driver.design().clock_period_ns());
    let spin = bus(driver)?.set_spin(Duration::ZERO);
    let interrupt = median(|| short_job(driver).map(|cycles| cycles as f64 * period_ns));
    bus(driver)?.set_spin(spin);

    let costs = [&arithmetic()?[..], &transfers(driver)?, &[("interrupt", interrupt?)]].concat();
    let rounded = |(name, ns): (&str, f64)| (name.into(), ((ns * 1e3).round() / 1e3).into());
    Ok(costs.into_iter().map(rounded).collect())
}

/// The bus of a driver on a real board.
pub fn bus(driver: &mut Driver) -> Result<&mut LinuxBus, Error> {
    Ok(driver.bus().ok_or_else(|| BusError::new("this needs a real board"))?)
}

fn arithmetic() -> Result<[(&'static str, f64); 3], Error> {
    let a: Vec<_> = (0..POINTS * FRAMES).map(|n| Complex32::cis((n * n) as f32)).collect();
    let mut c = a.clone();
    let flop = time(FLOPS_PER_PRODUCT * c.len(), || {
        zip::apply_all(Operation::Mul, &a, &a, black_box(&mut c));
        Ok(())
    })?;
    let point_stage = time(c.len() * POINTS.ilog2() as usize, || {
        fft::transform(Direction::Forward, POINTS, black_box(&mut c));
        Ok(())
    })?;
    let a: Vec<_> = a[..SIDE * SIDE].iter().map(|sample| sample.re).collect();
    let mut c = a.clone();
    let multiply_accumulate = time(SIDE.pow(3), || {
        f32::multiply(Shape { m: SIDE, k: SIDE, n: SIDE }, &a, &a, black_box(&mut c));
        Ok(())
    })?;
    Ok([
        ("flop", flop),
        ("fft_point_stage", point_stage),
        ("multiply_accumulate", multiply_accumulate),
    ])
}

fn transfers(driver: &mut Driver) -> Result<[(&'static str, f64); 5], Error> {
    let data = vec![1_u32; COPY_WORDS.min(driver.room() / size_of::<u32>())];
    let (buffer, bytes) = (driver.upload(&data)?, size_of_val(&data[..]));
    let whole = buffer.address()..buffer.address() + bytes as u32;
    let line = whole.start..whole.start + CACHE_LINE;
    let bus = bus(driver)?;

    let copy = time(bytes, || {
        black_box(bus.memory(whole.clone())).copy_from_slice(&data);
        Ok(())
    })?;
    // Both ends of this one stay in the cache.
    let part = whole.start..whole.start + bytes.min(CACHED_COPY_BYTES / 2) as u32;
    let cached = time(part.len(), || {
        black_box(bus.memory(part.clone())).copy_from_slice(&data[..part.len() / size_of::<u32>()]);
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
    let mut access = |_| bus.read(BASE_ADDRESS).map(drop);
    let submit = time(1, || Ok((0..ACCESSES_PER_JOB).try_for_each(&mut access)?))?;
    Ok([
        ("copy_byte", copy),
        ("cached_copy_byte", cached),
        ("sync_byte", sync),
        ("sync_call", call),
        ("submit", submit),
    ])
}

/// Nanoseconds for each of the `count` things that `work` does.
fn time(count: usize, mut work: impl FnMut() -> Result<(), Error>) -> Result<f64, Error> {
    median(|| {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_nanos() as f64 / count as f64)
    })
}

fn median<E>(sample: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    let mut samples =
        std::iter::repeat_with(sample).take(REPEATS).collect::<Result<Vec<_>, E>>()?;
    Ok(*samples.select_nth_unstable_by(REPEATS / 2, f64::total_cmp).1)
}
