//! The rows of a Gantt chart, still or interactive.

use std::collections::BTreeSet;
use std::ops::Range;

use indexmap::IndexSet;

use crate::lanes::Lanes;
use crate::{Task, Trace};

/// More overlap than this is drawn over the last lane.
const MAX_LANES: usize = 4;

/// One unit.
pub(crate) struct Row<'a> {
    pub name: &'a str,
    /// At least one, each in order of start.
    pub lanes: Vec<Vec<Bar<'a>>>,
}

pub(crate) struct Bar<'a> {
    /// From the first task's start.
    pub span_ns: Range<u64>,
    /// None while the unit drives an accelerator.
    pub task: Option<&'a Task>,
}

pub(crate) fn rows(trace: &Trace) -> Vec<Row<'_>> {
    let origin = trace.span_ns().start;
    let bar =
        |span: &Range<u64>, task| Bar { span_ns: span.start - origin..span.end - origin, task };
    let rows = trace.units().into_iter().map(|unit| {
        let tasks = unit.tasks.iter().map(|&task| bar(&task.span_ns, Some(task)));
        let mut bars: Vec<_> =
            tasks.chain(unit.driving.iter().map(|span| bar(span, None))).collect();
        bars.sort_by_key(|bar| (bar.span_ns.start, bar.span_ns.end));

        let (mut free, mut lanes) = (Lanes::default(), vec![Vec::new()]);
        for bar in bars {
            let lane = free.place(&bar.span_ns).min(MAX_LANES - 1);
            lanes.resize_with(lanes.len().max(lane + 1), Vec::new);
            lanes[lane].push(bar);
        }
        Row { name: unit.name, lanes }
    });
    rows.collect()
}

/// The tasks' distinct `key`s in order. The position of each is its colour.
pub(crate) fn names(trace: &Trace, key: fn(&Task) -> &str) -> IndexSet<&str> {
    trace.tasks.iter().map(key).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether colours should tell applications apart, rather than the tasks of the only one.
pub(crate) fn has_several_apps(trace: &Trace) -> bool {
    trace.tasks.windows(2).any(|pair| pair[0].app_name != pair[1].app_name)
}
