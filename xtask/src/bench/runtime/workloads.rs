//! Seeded workloads that mix the applications, and what each policy makes of them on `model`.

use std::time::Duration;

use anyhow::Result;
use ferrogate_apps::{
    App, Arrivals, LaneDetection, Matmul, Program, PulseDoppler, Radar, Sar, Series,
    TemporalMitigation, Workload,
};
use ferrogate_runtime::{Costs, Event, Launch, Platform, Policy, Runtime, Script, policy};
use ferrogate_spec::design::Design;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;
use rayon::prelude::*;

const APPS: [&dyn App; 6] =
    [&Radar, &PulseDoppler, &Sar, &TemporalMitigation, &LaneDetection, &Matmul];
const WORKLOADS: usize = 60;
const DESIGNS: [&str; 2] = ["zedboard", "tutorial"];
/// As on the ZedBoard.
const CPUS: usize = 2;
/// An application has as many instances as keep the CPUs alone busy for up to this long...
const SHARE: Duration = Duration::from_millis(300);
/// ...but no more than this many.
const MAX_INSTANCES: usize = 24;

/// An application, recorded once on its built-in scene.
struct Recording {
    program: Program,
    script: Script,
    /// The makespan of one instance on one CPU.
    length: Duration,
    /// The CPU time that one instance needs on each of [`DESIGNS`], in nanoseconds.
    least_work: Vec<u64>,
}

/// The makespans of one workload, in nanoseconds.
pub struct Trial {
    /// Its design, its applications and how they arrive.
    pub name: String,
    pub is_simultaneous: bool,
    /// Under each of `policy::BUILT_IN`, whose first is `auto`.
    pub makespans: Vec<u64>,
    /// The time that the CPUs take over the work that no policy spares them, if they never idle;
    /// or the last arrival, if that is later.
    pub floor: u64,
    /// Under `auto`, with one more of each kind of unit.
    pub grown: Vec<(&'static str, u64)>,
}

/// Runs the workloads of `seed`.
pub fn run(seed: u64) -> Result<Vec<Trial>> {
    let apps: Vec<_> = APPS.par_iter().map(|&app| record(app)).collect::<Result<_>>()?;
    let mut seeds = Pcg64::seed_from_u64(seed);
    let rngs: Vec<_> = (0..WORKLOADS).map(|_| Pcg64::from_rng(&mut seeds)).collect();
    rngs.into_par_iter().enumerate().map(|(number, rng)| trial(&apps, number, rng)).collect()
}

fn record(app: &dyn App) -> Result<Recording> {
    let program = Program::load(app, None, &mut drop)?;
    let once = Series { program: program.clone(), instances: 1, period: Duration::ZERO };
    let workload = Workload::new(vec![once], Arrivals::Periodic, 0)?;
    let (script, answer) = Script::record(|context| workload.instances()[0].run(context))?;
    answer?;
    let bare = Design { units: Vec::new(), ..shipped(DESIGNS[0]) };
    let length = makespan(&[(&script, Duration::ZERO)], &bare, 1, &policy::RoundRobin, 0)?;
    let least_work = DESIGNS.iter().map(|name| least_work(&script, &shipped(name)));
    let least_work = least_work.collect::<Result<_>>()?;
    Ok(Recording { program, script, length: Duration::from_nanos(length), least_work })
}

/// The CPU time of an instance under the policy that needs least, were rounds, jobs and calls free:
/// its stages, the kernels that are not offloaded, and the bytes that are copied and synced.
fn least_work(script: &Script, design: &Design) -> Result<u64> {
    let free = ["sync_call", "submit", "interrupt", "round", "round_task", "round_choice"];
    let costs = Costs::calibrated(&free.map(|cost| format!("{cost} = 0\n")).concat())?;
    let mut least = u64::MAX;
    for &policy in policy::BUILT_IN {
        let mut work = 0;
        let observer = &mut |event: Event| {
            if let Event::Task(task) = event {
                work += task.copy_ns + if task.unit == "cpu1" { task.compute_ns } else { 0 };
            }
        };
        let (platform, costs) = (Platform::Model(design), costs.clone());
        Runtime { platform, cpus: 1, policy, costs, seed: 0, observer: Some(observer) }
            .run(vec![Launch::new("replay", |context| script.replay(context))])?;
        least = least.min(work);
    }
    Ok(least)
}

/// The designs take turns, and half of the workloads on each arrive all at once.
fn trial(apps: &[Recording], number: usize, mut rng: Pcg64) -> Result<Trial> {
    let design = shipped(DESIGNS[number % DESIGNS.len()]);
    let turns = [None, Some(Arrivals::Periodic), None, Some(Arrivals::Poisson)];
    let arrivals = turns[number / DESIGNS.len() % turns.len()];

    let kinds = rng.random_range(2..=apps.len());
    let mix: Vec<_> = apps.choose_multiple(&mut rng, kinds).collect();
    let mut name = format!("{}, {}:", design.name, arrivals.map_or("at once", Arrivals::name));
    let mut work = 0;
    let series = |app: &&Recording| {
        let most = (SHARE * CPUS as u32).div_duration_f64(app.length).ceil() as usize;
        let instances = rng.random_range(1..=most.min(MAX_INSTANCES));
        // From an application that would swamp the CPUs by itself to one that takes a quarter.
        let spacing = arrivals.map_or(0.0, |_| rng.random_range(0.1..2.0));
        work += instances as u64 * app.least_work[number % DESIGNS.len()];
        name += &format!(" {instances} {}", app.program.name);
        Series { program: app.program.clone(), instances, period: app.length.mul_f64(spacing) }
    };
    let (series, seed) = (mix.iter().map(series).collect(), rng.random());
    let workload = Workload::new(series, arrivals.unwrap_or(Arrivals::Periodic), seed)?;
    let launches = workload.instances().iter().filter_map(|instance| {
        let app = mix.iter().find(|app| app.program.name == instance.name)?;
        Some((&app.script, instance.arrival))
    });
    let launches: Vec<_> = launches.collect();

    let under = |&policy: &&dyn Policy| makespan(&launches, &design, CPUS, policy, seed);
    let auto = |design: &Design, cpus| makespan(&launches, design, cpus, &policy::Auto, seed);
    let mut grown = vec![("cpu", auto(&design, CPUS + 1)?)];
    for unit in &shipped(DESIGNS[0]).units {
        let like = design.units.iter().find(|own| own.kernel == unit.kernel).unwrap_or(unit);
        let mut larger = design.clone();
        larger.units.push(like.clone());
        larger.units[design.units.len()].index = design.units.len();
        grown.push((unit.kernel.name, auto(&larger, CPUS)?));
    }
    let makespans = policy::BUILT_IN.iter().map(under).collect::<Result<_>>()?;
    let arrivals_ns = launches.iter().map(|(_, arrival)| arrival.as_nanos() as u64);
    let floor = arrivals_ns.fold(work / CPUS as u64, u64::max);
    Ok(Trial { name, is_simultaneous: arrivals.is_none(), makespans, floor, grown })
}

fn makespan(
    launches: &[(&Script, Duration)],
    design: &Design,
    cpus: usize,
    policy: &dyn Policy,
    seed: u64,
) -> Result<u64> {
    let launches = launches.iter().map(|&(script, arrival)| {
        Launch::new("replay", |context| script.replay(context)).arriving_at(arrival)
    });
    let runtime = Runtime { cpus, policy, seed, ..Runtime::new(Platform::Model(design)) };
    let report = runtime.run(launches.collect())?;
    report.results.into_iter().try_for_each(Result::flatten)?;
    Ok(report.statistics.makespan_ns())
}

fn shipped(name: &str) -> Design {
    Design::shipped(name).expect("it is a shipped design")
}
