//! The form of the literature: numbered tasks and processors, a matrix of costs, a list of edges.

use ferrogate_spec::toml_file::{List, Place, Within};
use serde::Deserialize;
use toml::Value;

use super::GraphFile;
use crate::{Cost, Error, Graph, Link, MAX_TASKS, MAX_UNITS, Machine, Node};

pub(super) const KEYS: [&str; 3] = ["processors", "cost", "edges"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Matrix {
    processors: Within<1, MAX_UNITS>,
    cost: Vec<Vec<f64>>,
    #[serde(default)]
    edges: List<Edge>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct Edge {
    from: Within<1, MAX_TASKS>,
    to: Within<1, MAX_TASKS>,
    #[serde(default)]
    comm: f64,
}

/// Tasks are named `t1`, `t2` and so on, and processors `p1`, `p2`.
pub(super) fn read(file: &Place, root: Value) -> Result<GraphFile, Error> {
    let Matrix { processors, cost, edges } = file.decode(root)?;
    let task = |(number, row)| Node::costing(format!("t{number}"), Cost::PerUnit(row));
    let mut tasks: Vec<_> = (1..).zip(cost).map(task).collect();
    if tasks.is_empty() {
        return Err(Error::Empty);
    }
    for (position, Edge { from, to, comm }) in edges.0.into_iter().enumerate() {
        if from.0.max(to.0) > tasks.len() {
            let end = file.at("edges").at(position).at(if from.0 > to.0 { "from" } else { "to" });
            return Err(end.refuse(format!("give a number from 1 to {}", tasks.len())).into());
        }
        tasks[to.0 - 1].after.push(Link::to(format!("t{}", from.0)).comm(comm));
    }
    let machine = Machine::of((1..=processors.0).map(|number| format!("p{number}")))?;
    Ok(GraphFile { graph: Graph::new(tasks), machine: Some(machine) })
}
