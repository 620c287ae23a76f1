//! Our simulator against Verilator, on the same jobs through the same board and driver.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ferrogate::exercise::Trial;
use ferrogate::{designs, notice, simulator, table};
use ferrogate_driver::{Bus, BusError, Driver, Lines, Loan};
use ferrogate_hw::export;
use ferrogate_sim::{Board, MemoryModel};
use ferrogate_spec::design::Design;
use ferrogate_trace::median;
use serde_json::json;

use super::Section;
use super::kernels::trial;
use crate::verilator::{Build, Verilated};

const COMMANDS: [&str; 4] = [
    "fft --size 1024 --batch 256",
    "zip --size 131072 --op mul",
    "zip --size 131072 --op div",
    "matmul --size 256x256x256",
];
const ROUNDS: usize = 5;

/// Medians, measured on this machine.
pub struct Race {
    /// Seconds from the design to a simulator that is ready to run.
    pub start_up: f64,
    pub heats: Vec<Heat>,
}

/// Simulated cycles per second.
pub struct Heat {
    pub command: &'static str,
    pub ours: f64,
    pub verilator: f64,
}

pub fn race() -> Result<Race> {
    let design = designs::load(designs::DEFAULT.as_ref())?;
    let (circuit, memory) = (simulator::elaborate(&design)?, MemoryModel::Typical);
    notice("Building the Verilator model, unless it is cached");
    let verilated =
        Verilated::compile(&circuit, &export::core_verilog(&design, &circuit), Build::Fast)?;

    notice("Timing both simulators");
    let start_up = |_| {
        let start = Instant::now();
        simulator::open(&design, memory, 0).map(|_| start.elapsed().as_secs_f64())
    };
    let start_up = median((0..ROUNDS).map(start_up).collect::<Result<_>>()?);

    let mut ours = Stopwatch::driver(Board::new(&design, &circuit, memory, 0)?, &design)?;
    let mut theirs =
        Stopwatch::driver(Board::around(verilated.start(0)?, &design, memory, 0)?, &design)?;
    let heat = |command| {
        let trial = trial(&design, command)?;
        let (mut our_rates, mut their_rates) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let ((cycles, our_time), (their_cycles, their_time)) =
                (lap(&mut ours, &trial)?, lap(&mut theirs, &trial)?);
            ensure!(
                cycles == their_cycles,
                "{command}: {cycles} cycles, but {their_cycles} in Verilator"
            );
            our_rates.push(cycles as f64 / our_time.as_secs_f64());
            their_rates.push(cycles as f64 / their_time.as_secs_f64());
        }
        Ok(Heat { command, ours: median(our_rates), verilator: median(their_rates) })
    };
    Ok(Race { start_up, heats: COMMANDS.into_iter().map(heat).collect::<Result<_>>()? })
}

/// The cycles of one checked run, and the time spent simulating them.
fn lap(driver: &mut Driver, trial: &Trial) -> Result<(u64, Duration)> {
    let measurement = trial.run(driver)?;
    measurement.verdict?;
    let stopwatch: &mut Stopwatch = driver.bus().context("the bus has a stopwatch")?;
    Ok((measurement.cycles, std::mem::take(&mut stopwatch.waiting)))
}

/// Times the waits of a bus, where all but a few of a job's cycles pass, and so leaves out the
/// copies and the golden model.
struct Stopwatch {
    bus: Box<dyn Bus + Send>,
    waiting: Duration,
}

impl Stopwatch {
    fn driver(bus: impl Bus + Send + 'static, design: &Design) -> Result<Driver> {
        Ok(Driver::open(Self { bus: Box::new(bus), waiting: Duration::ZERO }, design)?)
    }
}

impl Bus for Stopwatch {
    fn wait(&mut self, lines: Lines, timeout: Duration) -> Result<Lines, BusError> {
        let start = Instant::now();
        let raised = self.bus.wait(lines, timeout);
        self.waiting += start.elapsed();
        raised
    }

    fn read(&mut self, address: u32) -> Result<u32, BusError> {
        self.bus.read(address)
    }

    fn write(&mut self, address: u32, value: u32) -> Result<(), BusError> {
        self.bus.write(address, value)
    }

    fn dma_range(&self) -> Range<u32> {
        self.bus.dma_range()
    }

    fn memory(&mut self, range: Range<u32>) -> &mut [u32] {
        self.bus.memory(range)
    }

    fn lend(&mut self, range: Range<u32>) -> Loan {
        self.bus.lend(range)
    }

    fn sync_for_device(&mut self, range: Range<u32>) -> Result<(), BusError> {
        self.bus.sync_for_device(range)
    }

    fn sync_for_cpu(&mut self, range: Range<u32>) -> Result<(), BusError> {
        self.bus.sync_for_cpu(range)
    }

    fn now(&self) -> Duration {
        self.bus.now()
    }
}

pub(super) fn section(Race { start_up, heats }: &Race) -> Section {
    let row = |&Heat { command, ours, verilator }: &Heat| {
        let json = json!({
            "case": command, "timing": "measured", "start_up_seconds": start_up,
            "cycles_per_second": ours, "verilator_cycles_per_second": verilator,
        });
        let ratio = format!("{:.2}×", ours / verilator);
        ([command.into(), format!("{ours:.0}"), format!("{verilator:.0}"), ratio], json)
    };
    let (cells, rows): (Vec<_>, _) = heats.iter().map(row).unzip();
    let heading = ["measured cycles per second", "ferrogate", "Verilator -O3", "ratio"];
    let text = table(heading, &cells) + &format!("Ready to simulate in {start_up:.2} s\n");
    Section { key: "simulators", text, rows }
}
