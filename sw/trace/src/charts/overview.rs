//! A whole run in one picture.

use maud::{Markup, html};

use super::frame::{GANTT_TOP, Heading, MARGIN, WIDTH, picture};
use super::gantt::gantt;
use super::{OVERHEAD, colour};
use crate::text::label;
use crate::{Percentiles, Summary, Trace, duration};

const LINE: usize = 20;
const MAX_LATENCIES: usize = 10;
const WORK_BAR_WIDTH: f64 = 210.0;

/// The Gantt chart with each unit's utilisation, over latencies and copy against compute time.
pub fn overview(trace: &Trace, summary: &Summary) -> String {
    let (gantt, gantt_height) = gantt(trace, summary, summary.makespan_ns);
    let (latencies, latency_lines) = latencies(summary);
    let (work, work_lines) = work(summary);
    let panels_top = GANTT_TOP + gantt_height + 30;
    let height = panels_top + latency_lines.max(work_lines) * LINE + MARGIN;
    let body = html! {
        g transform={ "translate(0 " (GANTT_TOP) ")" } { (gantt) }
        g transform={ "translate(" (MARGIN) " " (panels_top) ")" } { (latencies) }
        g transform={ "translate(" (WIDTH / 2 + 44) " " (panels_top) ")" } { (work) }
    };
    let heading = Heading {
        title: &trace.title(),
        makespan_ns: summary.makespan_ns,
        remarks: &format!("Times: {}. {}", summary.timing, trace.about.setup),
        tasks: summary.tasks,
    };
    picture(&heading, height, body)
}

/// A table, and the number of lines under its heading.
fn latencies(summary: &Summary) -> (Markup, usize) {
    let (heading, rows) = match summary.app_latency.is_empty() {
        true => ("Task duration", &summary.task_duration),
        false => ("Application latency", &summary.app_latency),
    };
    let rows = &rows[..rows.len().min(MAX_LATENCIES)];
    let x = |column| 230 + 72 * column;
    let table = html! {
        text.heading { (heading) }
        @for (column, title) in Percentiles::TITLES.iter().enumerate() {
            text.muted.end x=(x(column)) { (title) }
        }
        @for (line, row) in (1..).zip(rows) {
            text y=(line * LINE) { (label(&row.name, 24)) }
            @for (column, ns) in row.values().into_iter().enumerate() {
                text.end x=(x(column)) y=(line * LINE) { (duration(ns)) }
            }
        }
    };
    (table, rows.len())
}

/// Bars, and the number of lines under their heading.
fn work(summary: &Summary) -> (Markup, usize) {
    let Some(most_ns) = summary.most_work_ns() else { return (html! {}, 0) };
    let width = |ns: f64| (ns / most_ns * WORK_BAR_WIDTH).round();
    let units = summary.units.iter().filter_map(|unit| Some((&unit.name, unit.work_ns()?)));
    let columns = [("copy", OVERHEAD.into(), 336), ("compute", colour(0), 412)];
    let bars = html! {
        text.heading { "Copy against compute" }
        @for (title, fill, x) in &columns {
            text.muted.end x=(x) { (title) }
            rect x=(x - 12 - 8 * title.len()) y="-9" width="10" height="10" rx="2" fill=(fill) {}
        }
        @for (line, (name, times)) in (1..).zip(units.clone()) {
            g transform={ "translate(0 " (line * LINE) ")" } {
                text { (label(name, 8)) }
                @for (((_, fill, x), ns), left) in columns.iter().zip(times).zip([0.0, width(times[0])]) {
                    rect x=(60.0 + left) y="-10" width=(width(ns)) height="12" fill=(fill) {}
                    text.end x=(x) { (duration(ns)) }
                }
            }
        }
    };
    (bars, units.count())
}
