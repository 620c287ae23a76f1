//! Fits straight lines to marks with a Hough transform, and picks the two that bound the lane.

use std::ops::RangeInclusive;

use super::gradient::{HEIGHT, WIDTH};
use super::marks::Mark;

/// The slopes of a lane's right side. A line nearer to upright is a post, or is under the car.
const SLOPES: RangeInclusive<f32> = 0.2..=4.0;
/// Where a lane's side may enter the top of the road, as a share of the width.
const FAR_ENDS: RangeInclusive<f32> = 0.25..=0.75;
/// The fewest marks that make a line.
const MIN_MARKS: usize = 20;
/// The most lines that are tried.
const MAX_LINES: usize = 8;
/// How far a mark may lie from its line, in pixels.
const MAX_DISTANCE: f32 = 5.0;

/// The table of votes has a row for each slope, and a cell for each position in the middle row.
const SLOPE_STEP: f32 = 0.04;
const SLOPE_STEPS: usize = 2 * (*SLOPES.end() / SLOPE_STEP) as usize + 1;
const CELL_PIXELS: usize = 4;
const CELLS: usize = WIDTH / CELL_PIXELS;
const MIDDLE_ROW: f32 = HEIGHT as f32 / 2.0;

/// A line in the road's pixels.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// Where it crosses the middle row.
    middle: f32,
    /// Pixels to the right for each one down.
    slope: f32,
}

impl Line {
    pub fn x_at(self, y: f32) -> f32 {
        self.middle + self.slope * (y - MIDDLE_ROW)
    }

    fn holds(self, mark: &Mark) -> bool {
        (mark.x - self.x_at(mark.y)).abs() <= MAX_DISTANCE && runs_along(mark, self.slope)
    }

    /// The least-squares line through the marks that it holds, if they are enough.
    fn refined(self, marks: &[Mark]) -> Option<Self> {
        let held: Vec<_> = marks.iter().filter(|mark| self.holds(mark)).collect();
        let mean = |of: &dyn Fn(&Mark) -> f32| {
            held.iter().map(|mark| of(mark)).sum::<f32>() / held.len() as f32
        };
        let (x, y) = (mean(&|mark| mark.x), mean(&|mark| mark.y));
        let slope = mean(&|mark| (mark.x - x) * (mark.y - y)) / mean(&|mark| (mark.y - y).powi(2));
        (held.len() >= MIN_MARKS).then_some(Self { middle: x + slope * (MIDDLE_ROW - y), slope })
    }
}

/// About what [`sides`] costs: the votes and the fits, and each search of the table.
pub fn flops(marks: usize) -> usize {
    marks * (SLOPE_STEPS * 4 + MAX_LINES * 20) + MAX_LINES * SLOPE_STEPS * CELLS / 4
}

/// The lane's left and right sides: the nearest line on each side that leans towards the middle.
pub fn sides(marks: Vec<Mark>) -> [Option<Line>; 2] {
    let lines = lines(marks);
    [-1.0, 1.0].map(|side| {
        let outwards = |line: &Line| side * (line.x_at(HEIGHT as f32) - WIDTH as f32 / 2.0);
        let bounds_a_lane = |line: &&Line| {
            let far_end = line.x_at(0.0) / WIDTH as f32;
            outwards(line) > 0.0
                && SLOPES.contains(&(side * line.slope))
                && FAR_ENDS.contains(&far_end)
        };
        let candidates = lines.iter().filter(bounds_a_lane);
        candidates.min_by(|a, b| outwards(a).total_cmp(&outwards(b))).copied()
    })
}

/// Takes the line with the most votes, withdraws the votes of its marks, and repeats.
fn lines(mut marks: Vec<Mark>) -> Vec<Line> {
    let mut votes = vec![0_i16; SLOPE_STEPS * CELLS];
    marks.iter().flat_map(cells).for_each(|cell| votes[cell] += 1);
    let mut lines = Vec::new();
    for _ in 0..MAX_LINES {
        let most = votes.iter().copied().max().unwrap_or(0);
        let Some(cell) = votes.iter().position(|&count| count == most && count > 0) else { break };
        let middle = (cell % CELLS * CELL_PIXELS + CELL_PIXELS / 2) as f32;
        let rough = Line { middle, slope: slope_of(cell / CELLS) };
        let fitted = rough.refined(&marks).and_then(|line| line.refined(&marks));
        let spent = |mark: &mut Mark| rough.holds(mark) || fitted.is_some_and(|it| it.holds(mark));
        for mark in marks.extract_if(.., spent) {
            cells(&mark).for_each(|cell| votes[cell] -= 1);
        }
        lines.extend(fitted);
    }
    lines
}

/// The cells of the lines that pass through a mark in about its own direction.
fn cells(mark: &Mark) -> impl Iterator<Item = usize> {
    (0..SLOPE_STEPS).filter(|&step| runs_along(mark, slope_of(step))).filter_map(|step| {
        let middle = mark.x - slope_of(step) * (mark.y - MIDDLE_ROW);
        (0.0..WIDTH as f32).contains(&middle).then(|| step * CELLS + middle as usize / CELL_PIXELS)
    })
}

fn slope_of(step: usize) -> f32 {
    step as f32 * SLOPE_STEP - SLOPES.end()
}

/// Whether the angle between a mark's edges and a slope is under 11°, whose tangent is a fifth.
fn runs_along(mark: &Mark, slope: f32) -> bool {
    5.0 * (mark.slope - slope).abs() <= 1.0 + mark.slope * slope
}
