//! The form of the literature: numbered tasks and processors, a matrix of costs, a list of edges.

use toml::Value;

use super::GraphFile;
use super::fields::{Fields, quote};
use crate::{Cost, Error, Graph, Link, MAX_UNITS, Machine, Node};

pub(super) const KEYS: [&str; 3] = ["processors", "cost", "edges"];

/// Tasks are named `t1`, `t2` and so on, and processors `p1`, `p2`.
pub(super) fn read(root: &Value) -> Result<GraphFile, Error> {
    let graph = Fields::of("the graph".into(), root)?;
    graph.allow(&KEYS)?;
    let processors = graph.need("processors", |key| graph.count(key, 1..=MAX_UNITS))?;
    let rows = graph.need("cost", |key| Ok(graph.value(key).map(|_| graph.list(key))))?;
    if rows.is_empty() {
        return Err(Error::Empty);
    }

    let mut links = vec![Vec::new(); rows.len()];
    for (number, edge) in (1..).zip(graph.list("edges")) {
        let edge = Fields::of(format!("edge {number}"), edge)?;
        edge.allow(&["from", "to", "comm"])?;
        let end = |key: &str| edge.count(key, 1..=rows.len());
        let link = Link::to(format!("t{}", edge.need("from", end)?));
        links[edge.need("to", end)? - 1].push(link.comm(edge.time("comm")?.unwrap_or(0.0)));
    }
    let task = |(number, (row, links)): (usize, (&Value, Vec<Link>))| {
        let costs = row.clone().try_into().map_err(|_| {
            graph.mistake(&format!(
                "needs a list of numbers in row {number} of `cost`, not {}",
                quote(row)
            ))
        })?;
        Ok(Node::costing(format!("t{number}"), Cost::PerUnit(costs)).after(links))
    };
    let tasks = (1..).zip(rows.iter().zip(links)).map(task).collect::<Result<Vec<_>, Error>>()?;
    let machine = Machine::of((1..=processors).map(|number| format!("p{number}")))?;
    Ok(GraphFile { graph: Graph::new(tasks), machine: Some(machine) })
}
