//! The free time of one unit.

use crate::schedule::Slot;

/// When a unit is free: in its gaps, which are in order, and from its end on.
#[derive(Clone, Default)]
pub(crate) struct Timeline {
    gaps: Vec<Gap>,
    pub end: f64,
}

#[derive(Clone, Copy)]
struct Gap {
    from: f64,
    until: f64,
}

impl Timeline {
    /// The earliest start from `ready` on that leaves room for `length`.
    pub fn first_fit(&self, ready: f64, length: f64) -> f64 {
        if ready >= self.end {
            return ready;
        }
        let late_enough = self.gaps.partition_point(|gap| gap.until < ready + length);
        let fits =
            |gap: &Gap| Some(gap.from.max(ready)).filter(|start| start + length <= gap.until);
        self.gaps[late_enough..].iter().find_map(fits).unwrap_or(self.end)
    }

    /// Books a slot that [`first_fit`](Self::first_fit) has found.
    pub fn take(&mut self, Slot { start, finish, .. }: Slot) {
        let gap = |from, until| (from < until).then_some(Gap { from, until });
        if start >= self.end {
            self.gaps.extend(gap(self.end, start));
            self.end = finish;
        } else {
            let index = self.gaps.partition_point(|gap| gap.until < finish);
            let Gap { from, until } = self.gaps[index];
            self.gaps.splice(index..=index, gap(from, start).into_iter().chain(gap(finish, until)));
        }
    }
}
