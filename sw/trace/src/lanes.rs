//! Keeps spans that overlap apart.

use std::collections::BTreeSet;
use std::ops::Range;

/// Each lane's number, ordered by when it falls free.
#[derive(Default)]
pub(crate) struct Lanes(BTreeSet<(u64, usize)>);

impl Lanes {
    /// A lane in which `span` follows all earlier ones. Spans may come in any order.
    pub fn place(&mut self, span: &Range<u64>) -> usize {
        // The tightest fit keeps the tasks of one job together.
        let free = self.0.range(..=(span.start, usize::MAX)).next_back().copied();
        let lane = free.and_then(|free| self.0.take(&free)).map_or(self.0.len(), |(_, lane)| lane);
        self.0.insert((span.end, lane));
        lane
    }
}
