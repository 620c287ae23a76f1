//! The runtime's targets: `auto` against the classic policies, and its own cost.

mod overhead;
mod workloads;

use std::time::Instant;

use anyhow::Result;
use ferrogate::table;
use ferrogate_runtime::policy;
use serde_json::json;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use self::overhead::{FINISHED_TASKS, QUEUED};
use self::workloads::Trial;
use super::Section;
use crate::budgets::Budgets;
use crate::tools;

const MOST_BEHIND: f64 = 1.02;
const MOST_OF_ROUND_ROBIN: f64 = 0.5;
const MOST_OVER_FLOOR: f64 = 1.04;
const MOST_SWEEP_SECONDS: f64 = 5.0;
/// The seed whose figures have budgets.
const RECORDED_SEED: u64 = 0;

/// `auto`'s makespans over each other policy's, and over its own with a unit fewer.
///
/// A missed target fails, except that half of `rr`'s makespan is not asked where the CPUs' least work
/// all but fills it. The mean over that floor has a target in its place.
pub fn scheduling_section(seed: u64, budgets: &mut Budgets) -> Result<Section> {
    let trials = workloads::run(seed)?;
    let (mut cells, mut rows) = (Vec::new(), Vec::new());
    let mut compare = |against: &str, ratio: &dyn Fn(&Trial) -> f64| {
        let mean = |at_once| {
            geometric_mean(trials.iter().filter(|it| it.is_simultaneous == at_once).map(ratio))
        };
        let (at_once, spaced) = (mean(true), mean(false));
        let worst = trials.iter().max_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let (workload, worst) = worst.map(|it| (&it.name, ratio(it))).expect("there are workloads");
        let [a, b, c] = [at_once, spaced, worst].map(|ratio| format!("{ratio:.3}"));
        cells.push([against.to_owned(), a, b, c]);
        rows.push(json!({
            "auto": against, "timing": "modelled", "seed": seed,
            "simultaneous": at_once, "spaced": spaced, "worst": worst, "worst_workload": workload,
        }));
        (at_once, worst)
    };
    let (mut of_round_robin, mut behind, mut grown) = (f64::INFINITY, 0.0, 0.0);
    for (rival, policy) in policy::BUILT_IN.iter().enumerate().skip(1) {
        let ratio = |trial: &Trial| trial.makespans[0] as f64 / trial.makespans[rival] as f64;
        let (at_once, worst) = compare(&format!("over {}", policy.name()), &ratio);
        behind = worst.max(behind);
        if policy.name() == "rr" {
            of_round_robin = at_once;
        }
    }
    for (added, (kind, _)) in trials[0].grown.iter().enumerate() {
        let ratio = |trial: &Trial| trial.grown[added].1 as f64 / trial.makespans[0] as f64;
        grown = compare(&format!("with one more {kind}"), &ratio).1.max(grown);
    }
    let over_floor = |trial: &Trial| trial.makespans[0] as f64 / trial.floor as f64;
    let (over_floor, _) = compare("over the floor", &over_floor);
    let subject = format!("auto's modelled makespan, {} workloads of seed {seed}", trials.len());
    let mut text = table([&subject, "mean, at once", "mean, spaced", "worst"], &cells);

    let floor = of_round_robin / over_floor;
    text += &format!("The floor's mean over rr, at once: {floor:.3}\n");
    rows.push(json!({ "floor_over_rr": floor, "timing": "modelled", "seed": seed }));
    for (name, figure, target) in [
        ("mean over rr, at once", of_round_robin, MOST_OF_ROUND_ROBIN),
        ("mean over the floor, at once", over_floor, MOST_OVER_FLOOR),
        ("worst over the best classic policy", behind, MOST_BEHIND),
        ("worst with one more unit", grown, MOST_BEHIND),
    ] {
        if seed == RECORDED_SEED {
            budgets.hold("scheduling", name, (figure * 1000.0).round() as u64, 0);
        }
        let is_within_reach = target != MOST_OF_ROUND_ROBIN || floor * MOST_OVER_FLOOR <= target;
        let breach = format!("auto's {name} is {figure:.3}, over its target of {target}");
        budgets.require(figure <= target || !is_within_reach, breach);
        let verdict = if figure <= target { "met" } else { "missed" };
        text += &format!("auto's {name}: {figure:.3}, target of {target} {verdict}\n");
        rows.push(json!({
            "auto": name, "timing": "modelled", "seed": seed,
            "figure": figure, "target": target, "verdict": verdict,
        }));
    }
    Ok(Section { key: "scheduling", text, rows })
}

/// These depend on the machine and its load, so they fail nothing.
pub fn overhead_section() -> Result<Section> {
    let default = policy::BUILT_IN[0];
    // First, since the heap that long queues leave behind would hide any growth.
    let (pages, idle) = (overhead::growth_in_pages(default)?, overhead::idle_share(default)?);
    let (mut cells, mut rows) = (Vec::new(), Vec::new());
    for &policy in policy::BUILT_IN {
        let [direct, called] = overhead::blocking_call(policy)?;
        let [few, many] = QUEUED.map(|tasks| overhead::queued_task(policy, tasks));
        let (few, many, extra) = (few?, many?, called - direct);
        let [a, b, c, d] = [direct, extra, few, many].map(|ns| format!("{ns:.0}"));
        cells.push([policy.name().to_owned(), a, b, c, d]);
        rows.push(json!({
            "policy": policy.name(), "timing": "measured", "kernel_ns": direct, "call_extra_ns": extra,
            "task_of_1000_ns": few, "task_of_1000000_ns": many,
        }));
    }
    rows.push(json!({ "timing": "measured", "idle_share": idle, "growth_pages": pages }));
    let heading =
        ["measured ns on `cpu`", "FFT-256", "more if called", "task of 1,000", "of 1,000,000"];
    let text = format!(
        "{}Idle: {} of a core. Growth over {FINISHED_TASKS} finished tasks: {pages} pages\n",
        table(heading, &cells),
        super::percent(idle),
    );
    Ok(Section { key: "overhead", text, rows })
}

/// The whole command on CEDR's tutorial sweep, plots included.
pub fn sweep_section(budgets: &mut Budgets) -> Result<Section> {
    let (shell, xtask, out) = (Shell::new()?, std::env::current_exe()?, TempDir::new()?);
    let (file, folder) = (tools::repository().join("sweeps/tutorial.toml"), out.path());
    let start = Instant::now();
    tools::read(cmd!(shell, "{xtask} sweep {file} --out {folder}"))?;
    let seconds = start.elapsed().as_secs_f64();
    let text =
        format!("The tutorial's sweep: {seconds:.2} s measured, of at most {MOST_SWEEP_SECONDS}");
    budgets.require(seconds < MOST_SWEEP_SECONDS, text.clone());
    let rows = vec![json!({ "timing": "measured", "seconds": seconds })];
    Ok(Section { key: "sweep", text: text + "\n", rows })
}

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let logs: Vec<_> = ratios.map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}
