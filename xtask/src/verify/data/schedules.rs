//! `ferrogate plan` on the example graphs of the HEFT and PEFT papers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use xshell::{Shell, cmd};

use super::Check;
use crate::tools;

const GRAPHS: [&str; 2] = ["topcuoglu", "arabnejad"];

pub fn checks(data: &Path) -> impl Iterator<Item = Check> {
    GRAPHS.into_iter().map(|name| {
        let graph = data.join("schedules").join(name).with_extension("json");
        Check::new(&format!("plan of {name}"), move || check(&graph))
    })
}

fn check(graph: &Path) -> Result<String> {
    let path = graph.with_extension("expected.json");
    let text =
        fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let expected: Value = serde_json::from_str(&text)?;
    for algorithm in ["heft", "peft"] {
        let found = plan(graph, algorithm)?;
        for key in ["schedule", "makespan"] {
            let (found, expected) = (&found[key], &expected[algorithm][key]);
            ensure!(found == expected, "the {key} by {algorithm} is {found}, not {expected}");
        }
    }
    let (best, optimum) = (plan(graph, "best")?, &expected["optimal_makespan"]);
    ensure!(best["makespan"] == *optimum, "best reaches {}, not {optimum}", best["makespan"]);
    ensure!(best["optimal"] == true, "best reaches {optimum}, but does not prove it");
    Ok(format!("both published schedules, and the optimum of {optimum}"))
}

fn plan(graph: &Path, algorithm: &str) -> Result<Value> {
    let (shell, program) = (Shell::new()?, std::env::current_exe()?);
    let command = cmd!(shell, "{program} plan {graph} --algorithm {algorithm} --json");
    Ok(serde_json::from_str(&tools::read(command)?)?)
}
