//! The bars of the timeline, packed for `gantt.js`.

use std::io::{self, Write};

use base64::prelude::*;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::json;

use crate::charts::layout::{self, Bar};
use crate::charts::{OVERHEAD, PALETTE, colour};
use crate::record::length;
use crate::{Task, Trace};

/// A lane's bars, as columns because like numbers compress well together. A column is null where a
/// bar is no task, or its log does not say.
#[derive(Default, Serialize)]
struct Lane {
    /// From the stop of the bar before.
    gap: Vec<i128>,
    length: Vec<u64>,
    app: Vec<Option<usize>>,
    task: Vec<Option<usize>>,
    instance: Vec<Option<u64>>,
    id: Vec<Option<u64>>,
    wait: Vec<Option<u64>>,
    copy: Vec<Option<u64>>,
    merged: Vec<Option<u64>>,
}

/// Gzipped JSON in Base64, which also keeps every name out of the page's markup.
pub(super) fn packed(trace: &Trace) -> io::Result<String> {
    let apps = layout::names(trace, |task| &task.app_name);
    let tasks = layout::names(trace, |task| &task.name);
    let lane = |bars: &Vec<Bar>| {
        let (mut lane, mut stop) = (Lane::default(), 0);
        for Bar { span_ns, task } in bars {
            lane.gap.push(i128::from(span_ns.start) - i128::from(stop));
            stop = span_ns.end;
            lane.length.push(length(span_ns));
            lane.app.push(task.and_then(|task| apps.get_index_of(&*task.app_name)));
            lane.task.push(task.and_then(|task| tasks.get_index_of(&*task.name)));
            lane.instance.push(task.map(|task| task.app));
            lane.id.push(task.map(|task| task.id));
            let wait = |task: &Task| Some(length(&(task.detail?.submitted_ns..task.span_ns.start)));
            lane.wait.push(task.and_then(wait));
            lane.copy.push(task.and_then(|task| Some(task.detail?.copy_ns)));
            lane.merged.push(task.and_then(|task| Some(task.detail?.merged)));
        }
        lane
    };
    let rows = layout::rows(trace);
    let rows: Vec<(_, Vec<_>)> =
        rows.iter().map(|row| (row.name, row.lanes.iter().map(lane).collect())).collect();
    let head = json!({
        "makespan": length(&trace.span_ns()).max(1),
        "names": { "app": Vec::from_iter(&apps), "task": Vec::from_iter(&tasks) },
        "palette": (0..PALETTE.len()).map(colour).collect::<Vec<_>>(),
        "overhead": OVERHEAD,
    });

    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&serde_json::to_vec(&(head, rows))?)?;
    Ok(BASE64_STANDARD.encode(encoder.finish()?))
}
