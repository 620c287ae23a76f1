//! The canvas, style and heading around a Gantt chart.

use maud::{Markup, html};

use super::gantt;
use crate::duration;
use crate::text::{grouped, label};

pub(super) const WIDTH: usize = gantt::LEFT + gantt::WIDTH + 76;
pub(super) const MARGIN: usize = 24;
pub(super) const GANTT_TOP: usize = 84;
const STYLE: &str = "text { font: 12px system-ui, Helvetica, Arial, sans-serif; fill: #1f2733 } \
    .title { font-size: 18px; font-weight: 600 } .heading { font-size: 13px; font-weight: 600 } \
    .muted { fill: #626d7c } .end { text-anchor: end } \
    .rule { stroke: #dde2e9 } .track { fill: #8593a6; opacity: .08 }";

/// What stands above a Gantt chart.
pub(super) struct Heading<'a> {
    pub title: &'a str,
    pub makespan_ns: u64,
    pub remarks: &'a str,
    pub tasks: usize,
}

pub(super) fn picture(heading: &Heading, height: usize, body: Markup) -> String {
    let picture = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH) height=(height)
            viewBox={ "0 0 " (WIDTH) " " (height) } {
            style { (STYLE) }
            rect width="100%" height="100%" rx="8" fill="#fff" {}
            text.title x=(MARGIN) y="34" { (label(heading.title, 60)) }
            text.title.end x=(WIDTH - MARGIN) y="34" { (duration(heading.makespan_ns as f64)) }
            text.muted x=(MARGIN) y="54" { (label(heading.remarks, 125)) }
            text.muted.end x=(WIDTH - MARGIN) y="54" { (grouped(heading.tasks)) " tasks" }
            (body)
        }
    };
    picture.into_string() + "\n"
}
