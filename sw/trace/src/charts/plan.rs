//! A run that has yet to happen: its Gantt chart, with what holds each task up drawn over it.

use indexmap::IndexSet;
use maud::{Markup, html};

use super::frame::{GANTT_TOP, Heading, MARGIN, picture};
use super::gantt::{Bounds, LEFT, WIDTH, bounds, gantt};
use crate::text::label;
use crate::{Summary, Trace, duration};

/// More dependencies than this would hide the bars, so only those of the critical path are drawn.
const MAX_ARROWS: usize = 300;
/// A deadline stretches the time axis to this many makespans at most.
const MAX_STRETCH: u64 = 2;
const CHARACTER_WIDTH: f64 = 6.5;
const STYLE: &str = ".arrow { fill: none; stroke: #1f2733; opacity: .4; marker-end: url(#tip) } \
    .critical { fill: none; stroke: #1f2733; stroke-width: 2 } .arrow.critical { opacity: .85 } \
    .deadline { stroke: #c62f2a; stroke-width: 1.5; stroke-dasharray: 5 3 } .late { fill: #c62f2a } \
    .name { font-size: 11px; fill: #fff; text-anchor: middle; pointer-events: none }";

/// What a plan knows beyond its [`Trace`], whose tasks are numbered from 0 by their `id`.
#[derive(Clone, Debug)]
pub struct Outline<'a> {
    /// Its name.
    pub title: &'a str,
    /// Each task's full name, and the tasks whose results it needs.
    pub tasks: Vec<(&'a str, &'a [usize])>,
    /// The chain of tasks that ends last.
    pub critical_path: &'a [usize],
    /// When the last result is there.
    pub makespan_ns: u64,
    /// When it has to be.
    pub deadline_ns: Option<u64>,
    /// How many times as fast as one core it is.
    pub speed_up: Option<f64>,
}

/// The Gantt chart of a plan, with its dependencies, critical path and deadline.
pub fn plan(trace: &Trace, outline: &Outline) -> String {
    let makespan_ns = outline.makespan_ns.max(1);
    let deadline_ns = outline.deadline_ns.filter(|&ns| ns / MAX_STRETCH <= makespan_ns);
    let axis_ns = makespan_ns.max(deadline_ns.unwrap_or(0));
    let (gantt, height) = gantt(trace, &Summary::of(trace), axis_ns);
    let (mut bounds, bottom) = bounds(trace, axis_ns);
    bounds.sort_by_key(|bar| bar.id);

    let dependencies: usize = outline.tasks.iter().map(|(_, after)| after.len()).sum();
    let arrows = if dependencies <= MAX_ARROWS { "dependency" } else { "dependency on that path" };
    let body = html! {
        style { (STYLE) }
        marker #tip viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6" markerHeight="6"
            markerUnits="userSpaceOnUse" orient="auto" { path d="M0 0L6 3L0 6" fill="#1f2733" {} }
        g transform={ "translate(0 " (GANTT_TOP) ")" } { (gantt) }
        g transform={ "translate(" (LEFT) " " (GANTT_TOP) ")" } {
            @if dependencies <= MAX_ARROWS { (all_arrows(&bounds, outline)) }
            (critical_path(&bounds, outline))
            (names(&bounds, outline))
            @if let Some(ns) = deadline_ns {
                @let x = format!("{:.1}", ns as f64 / axis_ns as f64 * WIDTH as f64);
                path.deadline d={ "M" (x) " -4V" (bottom) } {}
                text.late.end x=(x) y="-8" { "deadline" }
            }
            g transform={ "translate(0 " (height + 4) ")" } {
                rect.critical width="10" height="10" {}
                text x="15" y="9" { "critical path" }
                path.arrow d="M156 5h15" {}
                text x="175" y="9" { (arrows) }
            }
        }
    };
    let heading = Heading {
        title: outline.title,
        makespan_ns: outline.makespan_ns,
        remarks: &remarks(trace, outline),
        tasks: outline.tasks.len(),
    };
    picture(&heading, GANTT_TOP + height + 14 + MARGIN, body)
}

fn remarks(trace: &Trace, outline: &Outline) -> String {
    let speed_up = outline.speed_up.map(|ratio| format!(" {ratio:.2}× as fast as one core."));
    let slack = outline.deadline_ns.map(|ns| {
        let [deadline, gap] = [ns, ns.abs_diff(outline.makespan_ns)].map(|ns| duration(ns as f64));
        match ns < outline.makespan_ns {
            true => format!(" Misses the deadline of {deadline} by {gap}."),
            false => format!(" Meets the deadline of {deadline} with {gap} to spare."),
        }
    });
    let [speed_up, slack] = [speed_up, slack].map(Option::unwrap_or_default);
    format!("Times: {}.{speed_up}{slack}", trace.about.timing)
}

fn all_arrows(bounds: &[Bounds], outline: &Outline) -> Markup {
    let tasks = bounds.iter().zip(&outline.tasks);
    let pairs = tasks.flat_map(|(to, (_, after))| after.iter().map(move |&from| (from, to)));
    html! {
        @for d in pairs.filter_map(|(from, to)| arrow(bounds.get(from)?, to)) { path.arrow d=(d) {} }
    }
}

/// Its outlines and arrows. Those that fall on the same pixels are drawn once.
fn critical_path(bounds: &[Bounds], outline: &Outline) -> Markup {
    let frame = |&task: &usize| {
        let Bounds { left, right, top, height, .. } = bounds.get(task)?;
        Some(format!("M{left:.0} {top:.0}H{right:.0}v{height:.0}H{left:.0}z"))
    };
    let link = |pair: &[usize]| {
        let (_, after) = outline.tasks.get(pair[1])?;
        arrow(bounds.get(pair[0])?, bounds.get(pair[1])?).filter(|_| after.contains(&pair[0]))
    };
    let frames: IndexSet<_> = outline.critical_path.iter().filter_map(frame).collect();
    let arrows: IndexSet<_> = outline.critical_path.windows(2).filter_map(link).collect();
    html! {
        path.critical d=(String::from_iter(frames)) {}
        @for d in arrows { path.arrow.critical d=(d) {} }
    }
}

/// From the end of one bar to the start of another, unless they touch. Within a lane it arches over
/// the bars between.
fn arrow(from: &Bounds, to: &Bounds) -> Option<String> {
    let (x0, x1, top) = (from.right, to.left, from.top);
    let [y0, y1] = [from, to].map(|bar| bar.top + bar.height / 2.0);
    match top == to.top {
        true if x1 - x0 < 2.0 => None,
        true => Some(format!(
            "M{x0:.0} {top:.0}Q{:.0} {:.0} {x1:.0} {top:.0}",
            x0.midpoint(x1),
            top - 10.0
        )),
        false => Some(format!("M{x0:.0} {y0:.0}L{x1:.0} {y1:.0}")),
    }
}

/// A name on each bar that has room, and the whole of it for a pointer that rests there.
fn names(bounds: &[Bounds], outline: &Outline) -> Markup {
    let bars = bounds.iter().zip(&outline.tasks).filter(|(bar, _)| bar.right - bar.left >= 2.0);
    html! {
        @for (&Bounds { left, right, top, height, .. }, (name, _)) in bars {
            @let room = ((right - left - 4.0) / CHARACTER_WIDTH) as usize;
            path d=(format!("M{left:.1} {top:.1}H{right:.1}v{height:.1}H{left:.1}")) opacity="0" {
                title { (label(name, 200)) }
            }
            @if height >= 12.0 && room >= name.chars().count().clamp(1, 5) {
                text.name x=(left.midpoint(right).round()) y=((top + height / 2.0 + 4.0).round()) {
                    (label(name, room))
                }
            }
        }
    }
}
