//! What misaligned buffers and a shared bus cost the default design.

use std::time::Duration;

use anyhow::{Context, Result};
use ferrogate::{designs, simulator};
use ferrogate_driver::kernels::fft::{Direction, Fft};
use ferrogate_driver::kernels::matmul::{Matmul, Shape};
use ferrogate_driver::kernels::zip::{Operation, Zip};
use ferrogate_driver::{Driver, Job, Ticket};
use ferrogate_sim::{Board, MemoryModel};

/// 32-bit words in each operand.
const WORDS: usize = 1 << 18;
/// In words: within a beat, within a burst, and just short of a page.
const OFFSETS: [usize; 4] = [1, 2, 15, 1022];

/// One unit's rates, as shares of what it does alone on aligned buffers.
pub struct Shares {
    pub unit: String,
    /// At the worst of the offsets.
    pub misaligned: f64,
    /// While every other unit works too.
    pub contended: f64,
    /// How busy the read channels are meanwhile.
    pub read_channels: f64,
}

pub fn measure() -> Result<Vec<Shares>> {
    let design = designs::load(designs::DEFAULT.as_ref())?;
    let mut driver = simulator::open(&design, MemoryModel::Typical, 0)?;
    let shares = design.units.iter().map(|unit| {
        let alone = run(&mut driver, unit.index, 0)?;
        let mut misaligned = f64::INFINITY;
        for offset in OFFSETS {
            misaligned = misaligned.min(alone / run(&mut driver, unit.index, offset)?);
        }
        let (cycles, read_channels) = run_among_others(&mut driver, unit.index)?;
        Ok(Shares { unit: unit.name.clone(), misaligned, contended: alone / cycles, read_channels })
    });
    shares.collect()
}

/// Starts a job whose operands all lie `offset` words into a page. Its time does not depend on them.
fn submit(driver: &mut Driver, unit: usize, offset: usize) -> Result<Ticket> {
    let mut operand = || {
        let buffer = driver.alloc::<u32>(WORDS + 2048)?;
        anyhow::Ok(buffer.at(buffer.address().wrapping_neg() as usize % 4096 / 4 + offset))
    };
    let (a, b, c) = (operand()?, operand()?, operand()?);
    let job: Box<dyn Job> = match driver.unit(unit)?.kernel.name {
        "fft" => Box::new(Fft {
            source: a.cast(),
            destination: c.cast(),
            points: 1024,
            frames: WORDS / 2048,
            direction: Direction::Forward,
        }),
        "zip" => Box::new(Zip {
            a: a.cast(),
            b: b.cast(),
            destination: c.cast(),
            length: WORDS / 2,
            rows: 1,
            operation: Operation::Mul,
        }),
        _ => Box::new(Matmul::<i32> {
            a: a.cast(),
            b: b.cast(),
            c: c.cast(),
            shape: Shape { m: 256, k: 256, n: 256 },
        }),
    };
    Ok(driver.submit(unit, &*job)?)
}

fn run(driver: &mut Driver, unit: usize, offset: usize) -> Result<f64> {
    let ticket = submit(driver, unit, offset)?;
    driver.wait(ticket)?;
    Ok(driver.take_cycles() as f64)
}

/// The cycles of one job while the other units' queues are kept full, and the read channels' load.
fn run_among_others(driver: &mut Driver, unit: usize) -> Result<(f64, f64)> {
    let others: Vec<_> = (0..driver.design().units.len()).filter(|&other| other != unit).collect();
    let refill = |driver: &mut Driver| {
        for &other in &others {
            while driver.has_room(other) {
                drop(submit(driver, other, 0)?);
            }
        }
        anyhow::Ok(())
    };
    refill(driver)?;
    let ticket = submit(driver, unit, 0)?;
    let (first_cycle, first_beats) = reads(driver)?;
    while !ticket.has_ended() {
        refill(driver)?;
        driver.poll(Duration::MAX)?;
    }
    let (last_cycle, last_beats) = reads(driver)?;
    driver.wait(ticket)?;
    for other in others {
        driver.abort(other)?;
    }
    driver.take_cycles();
    Ok((last_cycle - first_cycle, (last_beats - first_beats) / (last_cycle - first_cycle)))
}

/// The board's cycle, and the beats read so far per port.
fn reads(driver: &mut Driver) -> Result<(f64, f64)> {
    let board: &mut Board = driver.bus().context("the board is simulated")?;
    let ports = board.traffic();
    let beats: u64 = ports.iter().map(|port| port.beats_read).sum();
    Ok((board.cycle() as f64, beats as f64 / ports.len() as f64))
}
