//! What `plan` prints.

use ferrogate_plan::{Algorithm, Choice, Plan, Planned};
use serde_json::{Value, json};

use crate::{Outcome, table};

/// People are shown this many tasks, choices or steps of a path. The JSON has all.
const LISTED: usize = 40;

pub fn of(plan: &Plan, algorithm: Algorithm, deadline: Option<f64>) -> Outcome {
    let slack = deadline.map(|deadline| rounded(deadline - plan.makespan));
    let failed_check = deadline.and_then(|deadline| miss("the plan", plan.makespan, deadline));
    let entry = |(task, planned): (usize, &Planned)| {
        let [start, finish] = [planned.start, planned.finish].map(number);
        json!({ "task": task, "processor": planned.unit + 1, "start": start, "finish": finish })
    };
    let choice = |choice: &Choice| match choice {
        Choice::Tiles(task, tiles) => json!({ "task": task, "tiles": tiles }),
        Choice::Variant(task, variant) => json!({ "task": task, "variant": variant }),
    };
    let json = json!({
        "algorithm": algorithm.name(),
        "timing": plan.basis(),
        "makespan": number(plan.makespan),
        "schedule": (1..).zip(&plan.tasks).map(entry).collect::<Value>(),
        "tasks": plan.tasks.iter().map(|task| task.path.as_str()).collect::<Value>(),
        "processors": plan.units,
        "critical_path": plan.critical_path.iter().map(|task| task + 1).collect::<Value>(),
        "choices": plan.choices.iter().map(choice).collect::<Value>(),
        "optimal": plan.is_optimal,
        "one_core": plan.one_core.map(number),
        "speed_up": plan.speed_up(),
        "deadline": deadline.map(number),
        "slack": slack.map(number),
        "passed": failed_check.is_none(),
    });
    Outcome { text: schedule(plan) + &figures(plan, algorithm, slack), json, failed_check }
}

/// The failed check, if `what` ends after the deadline.
pub fn miss(what: &str, makespan: f64, deadline: f64) -> Option<String> {
    let late = rounded(makespan - deadline);
    (late > 0.0)
        .then(|| format!("{what} misses the deadline of {} µs by {late} µs", rounded(deadline)))
}

fn schedule(plan: &Plan) -> String {
    let mut tasks: Vec<_> = plan.tasks.iter().collect();
    tasks.sort_by(|a, b| a.start.total_cmp(&b.start));
    let row = |task: &&Planned| {
        let [start, finish] = [task.start, task.finish].map(|time| rounded(time).to_string());
        [task.path.clone(), plan.units[task.unit].clone(), start, finish]
    };
    let rows: Vec<_> = tasks.iter().take(LISTED).map(row).collect();
    let table = table(["task", "unit", "start, µs", "finish, µs"], &rows);
    match tasks.len() - rows.len() {
        0 => table,
        more => format!("{table}and {more} more, which --json lists\n"),
    }
}

fn figures(plan: &Plan, algorithm: Algorithm, slack: Option<f64>) -> String {
    let choice = |choice: &Choice| match choice {
        Choice::Tiles(task, tiles) => format!("{task} in {tiles} tiles"),
        Choice::Variant(task, variant) => format!("{task} as {variant}"),
    };
    let choices = listed(plan.choices.iter().map(choice), ", ");
    let path = plan.critical_path.iter().map(|&task| plan.tasks[task].path.clone());
    let proof = if plan.is_optimal { ", and no plan is shorter" } else { "" };
    let (makespan, basis) = (rounded(plan.makespan), plan.basis());
    let lines = [
        (!choices.is_empty()).then(|| format!("Chosen: {choices}")),
        Some(format!("Critical path: {}", listed(path, " → "))),
        Some(format!("Makespan: {makespan} µs by `{}` ({basis}){proof}", algorithm.name())),
        plan.speed_up().map(|ratio| format!("Speed-up over one core: {ratio:.2}×")),
        slack.map(|slack| format!("Slack against the deadline: {slack} µs")),
    ];
    lines.into_iter().flatten().map(|line| line + "\n").collect()
}

fn listed(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().checked_sub(LISTED + 1).map(|more| format!("{} more", more + 1));
    items.take(LISTED).chain(more).collect::<Vec<_>>().join(separator)
}

/// A time without the noise of binary fractions.
pub fn rounded(time: f64) -> f64 {
    let scale = 10_f64.powi(12 - (time.abs().max(1e3).log10() as i32).min(12));
    // Adding zero turns −0 into 0.
    (time * scale).round() / scale + 0.0
}

/// A time that prints as a whole number if it is one.
pub fn number(time: f64) -> Value {
    match rounded(time) {
        whole if whole.fract() == 0.0 => json!(whole as i64),
        time => json!(time),
    }
}
