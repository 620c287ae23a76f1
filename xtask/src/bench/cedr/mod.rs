//! Our daemon beside CEDR's, on the same programs.

mod answers;
mod trial;

use std::num::NonZero;
use std::path::Path;
use std::thread;

use anyhow::{Context, Result};
use ferrogate::{notice, table};
use serde_json::json;

use self::answers::Answer;
use self::trial::{Build, Daemon, Trial};
use super::{Section, median, percent};
use crate::budgets::Budgets;

const RUNS: usize = 7;
/// CEDR often crashes when many instances start at once. Ours gets no second try.
const CEDR_RETRIES: usize = 20;
const MOST_IDLE_SHARE: f64 = 0.01;

/// What is timed.
#[derive(Clone, Copy)]
enum Time {
    /// From when the daemon received the submission to the last instance's end, by its logs.
    Turnaround,
    /// A figure that `dash_bench` prints, and the microseconds in its unit.
    Printed(&'static str, f64),
}

struct Case {
    name: &'static str,
    /// Matches the name of its shared object.
    file: &'static str,
    instances: usize,
    /// What `dash_bench` is to do.
    job: &'static str,
    time: Time,
    answer: Answer,
    /// The least that CEDR's time may be over ours, if the case is raced.
    target: Option<f64>,
    /// The platforms with accelerators on which it must give CEDR's answer too.
    platforms: &'static [&'static str],
}

const fn micro(name: &'static str, job: &'static str, time: Time, target: f64) -> Case {
    let answer = Answer::Says("ok=1");
    Case {
        name,
        file: r"^dash_bench\.so$",
        instances: 1,
        job,
        time,
        answer,
        target: Some(target),
        platforms: &[],
    }
}

const fn app(
    name: &'static str,
    file: &'static str,
    answer: Answer,
    target: Option<f64>,
    platforms: &'static [&'static str],
) -> Case {
    Case { name, file, instances: 1, job: "", time: Time::Turnaround, answer, target, platforms }
}

const TOTAL: Time = Time::Printed("total_ms", 1e3);
const DOPPLER: Answer = Answer::Writes("output/pulse_doppler_output.txt", 0.0);
/// CEDR's own rounding puts its image 7e-6 from the exact one.
const SAR: Answer = Answer::Writes("output/SAR_output.txt", 1e-5);
const WIFI: Answer = Answer::Writes("output/wifi_tx_output.txt", 1e-6);
const BOTH: &[&str] = &["model", "sim"];

const fn radars(name: &'static str, instances: usize, platforms: &'static [&'static str]) -> Case {
    let (file, answer) = (r"^radar_correlator_fft-[^-]+\.so$", Answer::Says("is: -0.037000"));
    Case { instances, ..app(name, file, answer, Some(1.0), platforms) }
}

const CASES: [Case; 14] = [
    micro("blocking FFT-256", "rt 256 20000", Time::Printed("p50_us", 1.0), 10.0),
    micro("1,000 non-blocking", "nb 256 1000", TOTAL, 4.0),
    micro("10,000 non-blocking", "nb 256 10000", TOTAL, 4.0),
    micro("100,000 non-blocking", "nb 256 100000", TOTAL, 4.0),
    app("pulse Doppler", r"^pulse_doppler-[^-]+\.so$", DOPPLER, Some(3.1), BOTH),
    app("pulse Doppler, non-blocking", r"^pulse_doppler-nb-[^-]+\.so$", DOPPLER, Some(2.0), BOTH),
    app("SAR", r"^SAR-[^-]+\.so$", SAR, Some(1.0), &["model"]),
    app("SAR, non-blocking", r"^SAR_nb-[^-]+\.so$", SAR, Some(1.7), &["model"]),
    app("lane detection", r"^track_nb\.so$", Answer::Draws("output_fft.png"), Some(1.0), &[]),
    radars("37 radars", 37, BOTH),
    radars("300 radars", 300, &[]),
    radars("1,000 radars", 1000, &[]),
    app("WiFi", r"^wifi-tx-[^-]+\.so$", WIFI, None, &["model"]),
    app("WiFi, non-blocking", r"^wifi-tx-nb-[^-]+\.so$", WIFI, None, &["model"]),
];

/// `folder` is CEDR's build folder, with its applications and their inputs.
pub(super) fn section(folder: &Path, dash_bench: &Path, budgets: &mut Budgets) -> Result<Section> {
    let build = Build::open(folder, dash_bench)?;
    let (mut cells, mut rows) = (Vec::new(), Vec::new());
    for case in &CASES {
        let Some(app) = build.find(case.file)? else {
            budgets.require(
                false,
                format!("{}: nothing in {} matches {}", case.name, folder.display(), case.file),
            );
            continue;
        };
        notice(format!("Racing CEDR: {}", case.name));
        let raced = race(&build, case, &app);
        let raced =
            raced.map_err(|cause| budgets.require(false, format!("{}: {cause:#}", case.name)));
        let Ok((workers, [cedr_us, our_us])) = raced else { continue };
        let ratio = cedr_us / our_us;
        let target = case.target.unwrap_or(0.0);
        budgets.require(
            ratio > target,
            format!("{}: {ratio:.2} times CEDR's speed is under {target}", case.name),
        );
        let platforms = [&["cpu"], case.platforms].concat();
        rows.push(json!({
            "case": case.name, "timing": "measured", "workers": workers, "cedr_us": cedr_us, "us": our_us,
            "right_on": platforms,
        }));
        let [cedr, ours] = [cedr_us, our_us].map(|us| ferrogate_trace::duration(us * 1e3));
        cells.push([
            case.name.into(),
            workers.to_string(),
            cedr,
            ours,
            format!("{ratio:.2}×"),
            platforms.join(", "),
        ]);
    }

    let [cedr, ours] = [build.idle_share(Daemon::Cedr)?, build.idle_share(Daemon::Ours("cpu"))?];
    budgets.require(
        ours < MOST_IDLE_SHARE,
        format!("an idle daemon takes {} of a core", percent(ours)),
    );
    rows.push(json!({ "case": "idle", "timing": "measured", "cedr_cores": cedr, "cores": ours }));
    let heading = ["measured", "workers", "CEDR", "ferrogate", "ratio", "right on"];
    let idle =
        format!("Idle: CEDR takes {} of a core, and ferrogate {}\n", percent(cedr), percent(ours));
    Ok(Section { key: "cedr", text: table(heading, &cells) + &idle, rows })
}

/// CEDR's best number of workers, and its and our median microseconds with that many. Each of our
/// runs must give the answer of CEDR's.
fn race(build: &Build, case: &Case, app: &Path) -> Result<(usize, [f64; 2])> {
    let once = |daemon, workers| build.run(daemon, workers, app, case.instances, case.job);
    let run = |daemon, workers| {
        let retries = if daemon == Daemon::Cedr { CEDR_RETRIES } else { 0 };
        (0..retries)
            .fold(once(daemon, workers), |trial, _| trial.or_else(|_| once(daemon, workers)))
    };
    let time = |trial: &Trial| match case.time {
        Time::Turnaround => trial.turnaround_us(),
        Time::Printed(key, unit_us) => trial.printed(key).map(|figure| figure * unit_us),
    };
    let mut best = (1, f64::INFINITY);
    for workers in 1..=thread::available_parallelism().map_or(1, NonZero::get) {
        let times = (0..3).map(|_| time(&run(Daemon::Cedr, workers)?)).collect::<Result<_>>()?;
        best = std::cmp::min_by(best, (workers, median(times)), |a, b| a.1.total_cmp(&b.1));
    }

    let ((workers, _), mut times) = (best, [Vec::new(), Vec::new()]);
    for round in 0..RUNS {
        let (theirs, ours) = (run(Daemon::Cedr, workers)?, run(Daemon::Ours("cpu"), workers)?);
        case.answer.check(&theirs, &ours, case.instances)?;
        times[0].push(time(&theirs)?);
        times[1].push(time(&ours)?);
        for platform in case.platforms.iter().filter(|_| round == 0) {
            let ours = run(Daemon::Ours(platform), workers)?;
            case.answer
                .check(&theirs, &ours, case.instances)
                .with_context(|| format!("on {platform}"))?;
        }
    }
    Ok((workers, times.map(median)))
}
