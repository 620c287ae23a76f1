//! A still Gantt chart, whose size depends on its pixels and not on the number of tasks.

use indexmap::IndexSet;
use maud::{Markup, html};
use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::layout::{self, Bar};
use super::{OVERHEAD, colour};
use crate::text::{label, percent, tick, time_unit};
use crate::{Summary, Task, Trace};

pub(super) const LEFT: usize = 84;
pub(super) const WIDTH: usize = 800;
const ROW_PITCH: usize = 34;
const ROW_GAP: usize = 4;
const ROW_HEIGHT: f64 = 26.0;
/// Narrower bars only shade the pixels that they fall in.
const MIN_BAR_WIDTH: f64 = 2.0;
const SHADES: f64 = 4.0;
const LEGEND_COLUMNS: usize = 5;
const LEGEND_ENTRIES: usize = 14;

/// Gives each bar a colour, by application or by task.
struct Colours<'a> {
    key: fn(&Task) -> &str,
    names: IndexSet<&'a str>,
}

/// What the bars that are too narrow to draw leave in one pixel.
#[derive(Clone, Copy, Default)]
struct Pixel {
    covered: f64,
    widest: f64,
    colour: Option<usize>,
}

/// Where a task's bar is, from the corner of the first row.
pub(super) struct Bounds {
    pub id: u64,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub height: f64,
}

/// The chart and its height. Its time axis ends at `axis_ns`.
pub(super) fn gantt(trace: &Trace, summary: &Summary, axis_ns: u64) -> (Markup, usize) {
    let key: fn(&Task) -> &str =
        if layout::has_several_apps(trace) { |task| &task.app_name } else { |task| &task.name };
    let colours = Colours { key, names: layout::names(trace, key) };

    let rows = layout::rows(trace);
    let bottom = rows.len() * ROW_PITCH;
    let axis_ns = axis_ns.max(1) as f64;
    let (pixels_per_ns, (scale, unit)) = (WIDTH as f64 / axis_ns, time_unit(axis_ns));

    let named = colours.names.iter().enumerate().take(LEGEND_ENTRIES);
    let legend: Vec<_> = (named.map(|(index, name)| (Some(index), *name)))
        .chain((!trace.driving.is_empty()).then_some((None, "driving an accelerator")))
        .collect();
    let chart = html! {
        text.muted.end x=(LEFT + WIDTH + 52) y="-4" { "busy" }
        g transform={ "translate(" (LEFT) ")" } {
            @for value in RangedCoordf64::from(0.0..axis_ns / scale).key_points(10) {
                @let x = format!("{:.1}", value * scale * pixels_per_ns);
                path.rule d={ "M" (x) " 0v" (bottom + 2) } {}
                text.muted x=(x) y=(bottom + 16) text-anchor="middle" { (tick(value)) " " (unit) }
            }
            @for (index, (row, used)) in rows.iter().zip(&summary.units).enumerate() {
                @let height = ROW_HEIGHT / row.lanes.len() as f64;
                g transform={ "translate(0 " (index * ROW_PITCH + ROW_GAP) ")" } {
                    text.end x="-10" y="17" { (label(row.name, 9)) }
                    text.end x=(WIDTH + 52) y="17" { (percent(used.utilisation + used.driving)) }
                    rect.track width=(WIDTH) height=(ROW_HEIGHT) {}
                    @for (index, bars) in row.lanes.iter().enumerate() {
                        g transform=(format!("translate(0 {:.1}) scale(1 {height:.1})", index as f64 * height)) {
                            (lane(bars, &colours, pixels_per_ns))
                        }
                    }
                }
            }
            @for (place, (index, name)) in legend.iter().enumerate() {
                @let x = place % LEGEND_COLUMNS * WIDTH / LEGEND_COLUMNS;
                @let y = bottom + 32 + place / LEGEND_COLUMNS * 18;
                rect x=(x) y=(y) width="10" height="10" rx="2" fill=(fill(*index)) {}
                text x=(x + 15) y=(y + 9) { (label(name, 22)) }
            }
        }
    };
    (chart, bottom + 32 + legend.len().div_ceil(LEGEND_COLUMNS) * 18)
}

/// The bars of that chart's tasks, and the height of its rows together.
pub(super) fn bounds(trace: &Trace, axis_ns: u64) -> (Vec<Bounds>, usize) {
    let (rows, mut bounds) = (layout::rows(trace), Vec::new());
    let x = |ns: u64| ns as f64 * WIDTH as f64 / axis_ns as f64;
    for (index, row) in rows.iter().enumerate() {
        let height = ROW_HEIGHT / row.lanes.len() as f64;
        for (lane, bars) in row.lanes.iter().enumerate() {
            let top = (index * ROW_PITCH + ROW_GAP) as f64 + lane as f64 * height;
            bounds.extend(bars.iter().filter_map(|Bar { span_ns, task }| {
                let (left, right) = (x(span_ns.start), x(span_ns.end));
                task.map(|task| Bounds { id: task.id, left, right, top, height })
            }));
        }
    }
    (bounds, rows.len() * ROW_PITCH)
}

fn fill(index: Option<usize>) -> String {
    index.map_or(OVERHEAD.into(), colour)
}

/// A lane's bars, one unit high.
fn lane(bars: &[Bar], colours: &Colours, pixels_per_ns: f64) -> Markup {
    let mut pixels = [Pixel::default(); WIDTH];
    let mut blocks = Vec::new();
    for Bar { span_ns, task } in bars {
        let colour = task.and_then(|task| colours.names.get_index_of((colours.key)(task)));
        let [left, right] = [span_ns.start, span_ns.end].map(|ns| ns as f64 * pixels_per_ns);
        if right - left >= MIN_BAR_WIDTH {
            blocks.push((left, right - left - 0.4, colour, 1.0));
            continue;
        }
        for (x, pixel) in
            pixels.iter_mut().enumerate().take(right.ceil() as usize).skip(left as usize)
        {
            let width = right.min(x as f64 + 1.0) - left.max(x as f64);
            pixel.covered += width;
            if width > pixel.widest {
                (pixel.widest, pixel.colour) = (width, colour);
            }
        }
    }

    let shades =
        pixels.map(|pixel| (pixel.colour, (pixel.covered.min(1.0) * SHADES).ceil() / SHADES));
    let mut left = 0.0;
    for run in shades.chunk_by(PartialEq::eq) {
        let ((colour, opacity), width) = (run[0], run.len() as f64);
        blocks.extend((opacity > 0.0).then_some((left, width, colour, opacity)));
        left += width;
    }
    html! {
        @for (left, width, colour, opacity) in blocks {
            path d=(format!("M{left:.1} 0h{width:.1}v1H{left:.1}"))
                fill=(fill(colour)) opacity=[(opacity < 1.0).then_some(opacity)] {}
        }
    }
}
