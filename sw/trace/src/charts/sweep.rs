//! One figure of merit across a design space.

use std::io;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::PALETTE;
use crate::text::{label, tick, time_unit};

const FONT: &str = "sans-serif";
const COLUMNS: usize = 3;
const PANEL_SIZE: (u32, u32) = (360, 270);
const HEADER_HEIGHT: u32 = 92;
const MAX_PERIOD_LABELS: usize = 6;
const MUTED: RGBColor = RGBColor(0x62, 0x6d, 0x7c);
const RULE: RGBColor = RGBColor(0xdd, 0xe2, 0xe9);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<io::Error>>;

/// Bar charts on one scale: a panel for each pool of units, a group for each arrival period, and a
/// bar for each policy.
pub struct SweepPlot<'a> {
    /// What is shown.
    pub title: &'a str,
    /// The workload, and what kind of time it is.
    pub subtitle: &'a str,
    /// The policies' names.
    pub policies: &'a [&'a str],
    /// The times between arrivals.
    pub periods_us: &'a [u32],
    /// The pools.
    pub panels: Vec<Panel>,
}

/// The results of one pool of units.
pub struct Panel {
    /// Its units, as in "2 cpu + 1 fft".
    pub title: String,
    /// For each policy, a time for each period.
    pub times_ns: Vec<Vec<f64>>,
}

impl SweepPlot<'_> {
    /// Draws it.
    pub fn svg(&self) -> io::Result<String> {
        let rows = self.panels.len().div_ceil(COLUMNS).max(1);
        let size = (PANEL_SIZE.0 * COLUMNS as u32, HEADER_HEIGHT + PANEL_SIZE.1 * rows as u32);
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        self.draw(area, rows).map_err(io::Error::other)?;
        Ok(svg)
    }

    fn draw(&self, area: Area, rows: usize) -> Drawn {
        area.fill(&WHITE)?;
        let (header, body) = area.split_vertically(HEADER_HEIGHT);
        header.draw(&Text::new(label(self.title, 80), (20, 16), (FONT, 23, FontStyle::Bold)))?;
        header.draw(&Text::new(label(self.subtitle, 160), (20, 42), muted()))?;
        for (index, policy) in self.policies.iter().enumerate() {
            let x = 20 + 90 * index as i32;
            header.draw(&Rectangle::new([(x, 68), (x + 11, 79)], fill(index)))?;
            header.draw(&Text::new(label(policy, 10), (x + 17, 68), (FONT, 16)))?;
        }

        let times = self.panels.iter().flat_map(|panel| panel.times_ns.iter().flatten());
        let longest_ns = times.copied().fold(1.0, f64::max);
        let columns = self.panels.len().clamp(1, COLUMNS);
        for (panel, area) in self.panels.iter().zip(body.split_evenly((rows, columns))) {
            self.draw_panel(panel, &area, longest_ns)?;
        }
        area.present()
    }

    fn draw_panel(&self, panel: &Panel, area: &Area, longest_ns: f64) -> Drawn {
        let (scale, unit) = time_unit(longest_ns);
        let groups = self.periods_us.len().max(1);
        let mut chart = ChartBuilder::on(area)
            .caption(label(&panel.title, 44), (FONT, 17))
            .margin(12)
            .x_label_area_size(40)
            .y_label_area_size(60)
            .build_cartesian_2d(0.0..groups as f64, 0.0..1.05 * longest_ns / scale)?;
        chart
            .configure_mesh()
            .disable_x_mesh()
            .x_labels(0)
            .x_desc("µs between arrivals")
            .y_labels(6)
            .y_label_formatter(&|value| format!("{} {unit}", tick(*value)))
            .label_style(muted())
            .max_light_lines(0)
            .bold_line_style(RULE)
            .axis_style(RULE)
            .draw()?;

        let width = 0.8 / self.policies.len() as f64;
        for (index, times) in panel.times_ns.iter().enumerate() {
            chart.draw_series(times.iter().enumerate().map(|(group, ns)| {
                let left = group as f64 + 0.1 + index as f64 * width;
                Rectangle::new([(left, 0.0), (left + 0.9 * width, ns / scale)], fill(index))
            }))?;
        }
        let periods =
            self.periods_us.iter().enumerate().step_by(groups.div_ceil(MAX_PERIOD_LABELS));
        chart.draw_series(periods.map(|(group, period)| {
            let style = muted().pos(Pos::new(HPos::Center, VPos::Top));
            EmptyElement::at((group as f64 + 0.5, 0.0))
                + Text::new(period.to_string(), (0, 7), style)
        }))?;
        Ok(())
    }
}

fn muted() -> TextStyle<'static> {
    (FONT, 15).into_font().color(&MUTED)
}

fn fill(index: usize) -> ShapeStyle {
    let [_, red, green, blue] = PALETTE[index % PALETTE.len()].to_be_bytes();
    RGBColor(red, green, blue).filled()
}
