//! The form with named tasks, which says all that a [`Node`] can.

use std::collections::BTreeMap;

use toml::Value;

use super::fields::{Fields, quote};
use super::{GraphFile, kernels};
use crate::work::StandIn;
use crate::{Cost, Data, Error, Graph, Link, MAX_ELEMENTS, MAX_TILES, Machine, Node};

/// A node has exactly one of these keys, which says what it is.
const KINDS: [&str; 6] = ["cost", "kernel", "flops", "input", "task", "variant"];
const COMMON: [&str; 7] = ["name", "after", "on", "not_on", "together", "repeat", "copies"];
const MAX_COUNT: usize = u32::MAX as usize;

pub(super) fn read(root: &Value) -> Result<GraphFile, Error> {
    let graph = Fields::of("the graph".into(), root)?;
    graph.allow(&["units", "task"])?;
    let machine = graph.names("units")?.map(Machine::of).transpose()?;
    Ok(GraphFile { graph: Graph::new(nodes(&graph, "task", "")?), machine })
}

/// The nodes listed under `key`. Their paths start with `prefix`.
fn nodes(parent: &Fields, key: &str, prefix: &str) -> Result<Vec<Node>, Error> {
    let read = |(number, table): (usize, &Value)| {
        let name = table.get("name").and_then(Value::as_str).map(str::escape_debug);
        let path = name.map_or(format!("{prefix}#{number}"), |name| format!("{prefix}{name}"));
        node(&Fields::of(format!("{key} `{path}`"), table)?, &(path + "/"))
    };
    (1..).zip(parent.list(key)).map(read).collect()
}

fn node(fields: &Fields, prefix: &str) -> Result<Node, Error> {
    let mut node = bare_node(fields, prefix)?
        .after(
            fields
                .list("after")
                .iter()
                .map(|value| link(fields, value))
                .collect::<Result<Vec<_>, _>>()?,
        )
        .not_on(fields.names("not_on")?.unwrap_or_default())
        .repeat(fields.count("repeat", 1..=MAX_COUNT)?.unwrap_or(1))
        .copies(fields.count("copies", 1..=MAX_COUNT)?.unwrap_or(1))
        .tiles(fields.count("tiles", 1..=MAX_TILES)?.unwrap_or(1))
        .tile_cost(fields.time("tile_cost")?.unwrap_or(0.0))
        .comm(fields.time("comm")?.unwrap_or(0.0));
    (node.on, node.together) = (fields.names("on")?, fields.flag("together")?);
    Ok(node)
}

/// Checks the keys, and reads those that belong to the node's kind.
fn bare_node(fields: &Fields, prefix: &str) -> Result<Node, Error> {
    let name = |own: &[&str]| {
        fields.allow(&[&COMMON, own].concat())?;
        fields.need("name", |key| fields.get::<String>(key, "a name in quotes"))
    };
    let kinds: Vec<_> = KINDS.into_iter().filter(|kind| fields.value(kind).is_some()).collect();
    Ok(match kinds[..] {
        ["cost"] => Node::costing(name(&["cost", "comm", "tiles", "tile_cost"])?, cost(fields)?),
        ["kernel"] => {
            let kernel =
                fields.need("kernel", |key| fields.choice(key, kernels::ALL, |it| it.name))?;
            (kernel.node)(name(&[&["kernel", "tiles"], kernel.keys].concat())?, fields)?
        }
        ["flops"] => {
            let flops = fields.need("flops", |key| fields.count(key, 0..=MAX_COUNT))?;
            Node::doing(name(&["flops", "tiles"])?, StandIn { flops })
        }
        ["input"] => {
            let len = fields.need("input", |key| fields.count(key, 1..=MAX_ELEMENTS))?;
            Node::input(name(&["input", "dtype"])?, Data { dtype: kernels::dtype(fields)?, len })
        }
        ["task"] => Node::group(name(&["task"])?, nodes(fields, "task", prefix)?),
        ["variant"] => Node::variants(name(&["variant"])?, nodes(fields, "variant", prefix)?),
        [first, second, ..] => {
            return Err(fields.mistake(&format!("has both `{first}` and `{second}`; keep one")));
        }
        _ => {
            // The key may only be misspelt.
            let others = kernels::ALL.iter().flat_map(|kernel| kernel.keys).copied();
            let others = others
                .chain(["comm", "tiles", "tile_cost"])
                .filter(|key| fields.value(key).is_some());
            name(&KINDS.into_iter().chain(others).collect::<Vec<_>>())?;
            return Err(fields.mistake(&format!("needs one of the keys {}", KINDS.join(", "))));
        }
    })
}

fn cost(fields: &Fields) -> Result<Cost, Error> {
    let wanted = "a number, a list with one for each unit, or a table of numbers by unit";
    let read = |value: &Value| match value.clone() {
        list @ Value::Array(_) => list.try_into().map(Cost::PerUnit).ok(),
        table @ Value::Table(_) => {
            table.try_into().map(|costs: BTreeMap<_, _>| Cost::Named(Vec::from_iter(costs))).ok()
        }
        number => number.try_into().map(Cost::Everywhere).ok(),
    };
    fields.need("cost", |key| fields.read(key, wanted, read))
}

fn link(owner: &Fields, value: &Value) -> Result<Link, Error> {
    let fields = match value {
        Value::String(name) => return Ok(Link::to(name)),
        Value::Table(_) => Fields::of(format!("`after` of {}", owner.owner), value)?,
        _ => {
            return Err(owner
                .mistake(&format!("cannot come after {}; give a name in quotes", quote(value))));
        }
    };
    fields.allow(&["task", "comm", "tilewise"])?;
    let name = fields.need("task", |key| fields.get(key, "a name in quotes"))?;
    Ok(Link { name, comm: fields.time("comm")?, tilewise: fields.flag("tilewise")? })
}
