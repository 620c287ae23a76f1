//! How jobs that run at once slow each other down on the way to memory.

use ferrogate_spec::design::{HpPort, Unit};

use crate::Demand;

/// What the `typical` memory of docs/simulator.md allows, in beats per nanosecond.
const PAIR_BANDWIDTH: f64 = 2.2 / 8.0;
const DDR_BANDWIDTH: f64 = 3.2 / 8.0;

/// The bottlenecks: each port's read and write channel, each pair of ports, and DDR.
const CHANNELS: usize = 2 * HpPort::ALL.len();
const PAIRS: usize = HpPort::ALL.len() / 2;
const BOTTLENECKS: usize = CHANNELS + PAIRS + 1;

/// The share of each bottleneck that a job takes when nothing holds it back.
pub(super) struct Traffic([f64; BOTTLENECKS]);

impl Traffic {
    pub fn new(unit: &Unit, demand: &Demand, period_ns: f64) -> Self {
        let mut shares = [0.0; BOTTLENECKS];
        for (direction, engines) in [&demand.reads, &demand.writes].into_iter().enumerate() {
            // Engines take the ports in turn, and neighbouring units start on different ones.
            for (&beats, &port) in engines.iter().zip(unit.ports.iter().cycle().skip(unit.index)) {
                let per_cycle = beats as f64 / demand.cycles.max(1) as f64;
                shares[2 * port as usize + direction] += per_cycle;
                shares[CHANNELS + port as usize / 2] += per_cycle / period_ns / PAIR_BANDWIDTH;
                shares[CHANNELS + PAIRS] += per_cycle / period_ns / DDR_BANDWIDTH;
            }
        }
        Self(shares)
    }

    /// Its share of its busiest channel.
    fn peak(&self) -> f64 {
        self.0[..CHANNELS].iter().copied().fold(f64::EPSILON, f64::max)
    }
}

/// Each job's speed as a share of its full speed. Ports serve their engines in turn, so all jobs
/// are given more and more beats alike, and each stops gaining when it or a bottleneck is full.
pub(super) fn paces(jobs: &[&Traffic]) -> Vec<f64> {
    let mut paces = vec![0.0; jobs.len()];
    let mut gaining: Vec<_> = (0..jobs.len()).collect();
    let mut free = [1.0; BOTTLENECKS];
    while !gaining.is_empty() {
        let draw: [f64; BOTTLENECKS] = std::array::from_fn(|bottleneck| {
            gaining.iter().map(|&job| jobs[job].0[bottleneck] / jobs[job].peak()).sum()
        });
        let until_full = |bottleneck: usize| match draw[bottleneck] {
            0.0 => f64::INFINITY,
            draw => free[bottleneck] / draw,
        };
        let limit = |job: usize, pace: f64| {
            let used = (0..BOTTLENECKS).filter(|&bottleneck| jobs[job].0[bottleneck] > 0.0);
            used.map(until_full).fold((1.0 - pace) * jobs[job].peak(), f64::min)
        };
        let gain = gaining.iter().map(|&job| limit(job, paces[job])).fold(f64::INFINITY, f64::min);
        gaining.retain(|&job| {
            let can_gain_more = limit(job, paces[job]) > gain;
            paces[job] += gain / jobs[job].peak();
            can_gain_more
        });
        free.iter_mut().zip(draw).for_each(|(free, draw)| *free = (*free - gain * draw).max(0.0));
    }
    paces
}
