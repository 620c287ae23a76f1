//! Graph files: JSON or TOML, with named tasks or with a matrix of costs.

mod fields;
mod kernels;
mod matrix;
mod named;

use ferrogate_spec::toml_file;
use toml::Value;

use crate::{Error, Graph, Machine};

/// What a graph file holds.
///
/// ```
/// use ferrogate_plan::{GraphFile, Planner};
///
/// let text = "units = ['arm', 'dsp']
///     task = [
///         { name = 'read', cost = { arm = 2 }, comm = 1 },
///         { name = 'filter', cost = [9, 3], after = 'read', repeat = 4 },
///     ]";
/// let GraphFile { graph, machine } = GraphFile::parse(text)?;
/// assert_eq!(Planner::default().plan(&graph, &machine.unwrap())?.makespan, 15.0);
/// # Ok::<(), ferrogate_plan::Error>(())
/// ```
#[derive(Clone)]
pub struct GraphFile {
    /// Its graph.
    pub graph: Graph,
    /// Its own units, unless it is meant for a [`Machine::board`].
    pub machine: Option<Machine>,
}

impl GraphFile {
    /// Reads JSON if the text starts with a brace, which TOML cannot, and otherwise TOML.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        // TOML's tree serves both, and refuses a key that is given twice.
        let root: Value = match text.trim_start().starts_with('{') {
            true => serde_json::from_str(text).map_err(|error| {
                let cause = error.to_string().replace("any valid TOML value", "a value");
                Error::File(format!("this is not a graph in JSON: {cause}"))
            })?,
            false => toml_file::Place::toml("a graph file", text).read().map_err(|mistake| {
                let has_braces = text.lines().any(|line| line.starts_with('{'));
                let hint =
                    if has_braces { "; if it is JSON, remove all before its `{`" } else { "" };
                Error::File(format!("{mistake}{hint}"))
            })?,
        };
        match matrix::KEYS.iter().any(|key| root.get(key).is_some()) && root.get("task").is_none() {
            true => matrix::read(&root),
            false => named::read(&root),
        }
    }
}
