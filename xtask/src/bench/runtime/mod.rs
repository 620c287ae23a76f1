//! The runtime's targets: `auto` against the classic policies, and its own cost.

mod overhead;
mod workloads;

use anyhow::Result;
use ferrogate::table;
use ferrogate_runtime::policy;
use serde_json::json;

use self::overhead::{FINISHED_TASKS, QUEUED};
use self::workloads::Trial;
use super::Section;
use crate::budgets::Budgets;

const MOST_BEHIND: f64 = 1.02;
const MOST_OF_ROUND_ROBIN: f64 = 0.5;

/// `auto`'s makespans over each other policy's, and over its own with a unit fewer.
pub fn scheduling_section(seed: u64, budgets: &mut Budgets) -> Result<Section> {
    let trials = workloads::run(seed)?;
    let (mut cells, mut rows) = (Vec::new(), Vec::new());
    let mut compare = |against: &str, most_at_once: f64, ratio: &dyn Fn(&Trial) -> f64| {
        let mean = |at_once| {
            geometric_mean(trials.iter().filter(|it| it.is_simultaneous == at_once).map(ratio))
        };
        let (at_once, spaced) = (mean(true), mean(false));
        let worst = trials.iter().map(ratio).fold(0.0, f64::max);
        for trial in &trials {
            let breach = format!("auto {against} is {:.3} on {}", ratio(trial), trial.name);
            budgets.require(ratio(trial) <= MOST_BEHIND, breach);
        }
        let breach = format!("auto {against} is {at_once:.3} at once, over {most_at_once}");
        budgets.require(at_once <= most_at_once, breach);
        let [a, b, c] = [at_once, spaced, worst].map(|ratio| format!("{ratio:.3}"));
        cells.push([against.to_owned(), a, b, c]);
        rows.push(json!({
            "auto": against, "timing": "modelled", "seed": seed,
            "simultaneous": at_once, "spaced": spaced, "worst": worst,
        }));
    };
    for (rival, policy) in policy::BUILT_IN.iter().enumerate().skip(1) {
        let most = if policy.name() == "rr" { MOST_OF_ROUND_ROBIN } else { MOST_BEHIND };
        let ratio = |trial: &Trial| trial.makespans[0] as f64 / trial.makespans[rival] as f64;
        compare(&format!("over {}", policy.name()), most, &ratio);
    }
    for (added, (kind, _)) in trials[0].grown.iter().enumerate() {
        let ratio = |trial: &Trial| trial.grown[added].1 as f64 / trial.makespans[0] as f64;
        compare(&format!("with one more {kind}"), MOST_BEHIND, &ratio);
    }
    let subject = format!("auto's modelled makespan, {} workloads of seed {seed}", trials.len());
    let heading = [&subject, "mean, at once", "mean, spaced", "worst"];
    Ok(Section { key: "scheduling", text: table(heading, &cells), rows })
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

fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let logs: Vec<_> = ratios.map(f64::ln).collect();
    (logs.iter().sum::<f64>() / logs.len() as f64).exp()
}
