//! DMA memory, as the ports see it and as the CPU does.

use std::ops::{DerefMut, Range};

use ferrogate_driver::{CACHE_LINE, CpuMemory, Loan};

const LINE_WORDS: usize = CACHE_LINE as usize / 4;

/// Which way a burst moves data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// From memory.
    Read,
    /// To memory.
    Write,
}

/// An AXI response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    /// OKAY.
    Okay = 0,
    /// SLVERR.
    SlaveError = 2,
    /// DECERR.
    DecodeError = 3,
}

/// The words of DMA memory.
pub type Ddr = Box<dyn DerefMut<Target = [u32]> + Send>;

/// DDR behind a write-back cache that the ports do not see.
///
/// The cache is as unhelpful as a real one can be: it holds every line for ever, and evicts a
/// changed line at the worst moment. So a missing sync always shows as stale data.
pub struct Memory {
    range: Range<u32>,
    ddr: Ddr,
    cached: CpuMemory,
    /// The cache as of each line's last sync, to tell which lines the CPU has changed.
    synced: Vec<u32>,
    /// The lines that the CPU has had before it since a port last wrote them. It may have written
    /// the very values that its stale copy held, which no comparison shows.
    viewed: Vec<bool>,
    failing: Vec<(Access, Range<u64>, Response)>,
}

impl Memory {
    pub fn new(range: Range<u32>) -> Self {
        Self::over(range.start, Box::new(vec![0; range.len() / 4]))
    }

    pub fn over(start: u32, ddr: Ddr) -> Self {
        let words = ddr.len();
        let range = start..start + 4 * words as u32;
        let cached = CpuMemory::zeroed(range.clone()).expect("the host has memory");
        let viewed = vec![false; range.len().div_ceil(CACHE_LINE as usize)];
        Self { ddr, cached, synced: vec![0; words], viewed, failing: Vec::new(), range }
    }

    pub fn range(&self) -> Range<u32> {
        self.range.clone()
    }

    pub fn fail(&mut self, access: Access, bytes: Range<u64>, response: Response) {
        self.failing.push((access, bytes, response));
    }

    pub fn heal(&mut self) {
        self.failing.clear();
    }

    /// The response for the beat at `address`, or `None` if nothing of ours is there.
    #[inline]
    pub fn response(&self, access: Access, address: u32) -> Option<Response> {
        let hit = |(kind, bytes, _): &&(_, Range<u64>, _)| {
            *kind == access && bytes.contains(&u64::from(address))
        };
        let failure = self.failing.iter().find(hit).map(|&(.., response)| response);
        failure.or(self.range.contains(&address).then_some(Response::Okay))
    }

    #[inline]
    pub fn read_beat(&self, address: u32) -> u64 {
        let word = self.word(address);
        let pair = &self.ddr[word..word + 2];
        u64::from(pair[0]) | u64::from(pair[1]) << 32
    }

    #[inline]
    pub fn write_beat(&mut self, address: u32, data: u64, strobes: u8) {
        let mask = u64::from_le_bytes(std::array::from_fn(|byte| (strobes >> byte & 1) * 0xFF));
        let beat = self.read_beat(address) & !mask | data & mask;
        let word = self.word(address);
        self.viewed[word / LINE_WORDS] = false;
        self.ddr[word..word + 2].copy_from_slice(&[beat as u32, (beat >> 32) as u32]);
    }

    pub fn cpu_view(&mut self, bytes: Range<u32>) -> &mut [u32] {
        let words = self.words(bytes.clone());
        self.viewed[words.start / LINE_WORDS..words.end.div_ceil(LINE_WORDS)].fill(true);
        self.cached.words_mut(bytes)
    }

    pub fn lend(&mut self, bytes: Range<u32>) -> Loan {
        self.cpu_view(bytes.clone());
        self.cached.lend(bytes)
    }

    pub fn clean(&mut self, bytes: Range<u32>) {
        self.write_back(bytes, true);
    }

    /// Writes back the lines that have changed, and if `or_viewed` those that may have.
    fn write_back(&mut self, bytes: Range<u32>, or_viewed: bool) {
        let lines = self.words(bytes.clone()).step_by(LINE_WORDS).map(|at| at..at + LINE_WORDS);
        for (line, cached) in lines.zip(self.cached.words(bytes).chunks(LINE_WORDS)) {
            if or_viewed && self.viewed[line.start / LINE_WORDS]
                || *cached != self.synced[line.clone()]
            {
                self.synced[line.clone()].copy_from_slice(cached);
                self.ddr[line].copy_from_slice(cached);
            }
        }
    }

    pub fn invalidate(&mut self, bytes: Range<u32>) {
        // A line that was never cleaned is evicted just now, on top of what the units wrote.
        self.write_back(bytes.clone(), false);
        let words = self.words(bytes.clone());
        self.cached.words_mut(bytes).copy_from_slice(&self.ddr[words.clone()]);
        self.synced[words.clone()].copy_from_slice(&self.ddr[words]);
    }

    fn word(&self, address: u32) -> usize {
        (address - self.range.start) as usize / 4
    }

    fn words(&self, bytes: Range<u32>) -> Range<usize> {
        self.word(bytes.start)..self.word(bytes.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: Range<u32> = 0..CACHE_LINE;

    #[test]
    fn a_line_rewritten_with_its_old_value_still_reaches_memory() {
        let mut memory = Memory::new(LINE);
        memory.write_beat(0, 7, 0xFF);
        memory.cpu_view(LINE).fill(0);
        memory.clean(LINE);
        assert_eq!(memory.read_beat(0), 0);
    }

    #[test]
    fn a_line_that_was_never_cleaned_overwrites_what_a_unit_wrote() {
        let mut memory = Memory::new(LINE);
        memory.cpu_view(LINE).fill(1);
        memory.write_beat(0, 7, 0xFF);
        memory.invalidate(LINE);
        assert_eq!(memory.cpu_view(LINE)[0], 1);
    }
}
