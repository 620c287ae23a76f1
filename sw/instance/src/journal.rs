//! One instance's records, in memory that the daemon reads. They outlast a crash.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use bytemuck::{Pod, Zeroable};

const CAPACITY: u64 = 4096;
const WORDS: usize = size_of::<Entry>() / size_of::<u64>();

/// A task that ran on a CPU, or a round, or both. Times are nanoseconds.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    /// The tasks that the round placed, or 0 if this is no round.
    pub ready: u32,
    /// The task's CPU, counted from 1, or 0 if this is no task.
    pub cpu: u32,
    /// The task's position among its instance's.
    pub task: u64,
    /// When the task was submitted, which is also when the round began.
    pub submitted_ns: u64,
    /// When the round ended.
    pub placed_ns: u64,
    /// When the task started.
    pub start_ns: u64,
    /// When it stopped.
    pub stop_ns: u64,
    pub(crate) name: [u8; 32],
}

impl Entry {
    /// As much of a name as fits.
    pub(crate) fn name_of(name: &str) -> [u8; 32] {
        let mut bytes = [0; 32];
        let name = &name[..name.floor_char_boundary(bytes.len())];
        bytes[..name.len()].copy_from_slice(name.as_bytes());
        bytes
    }

    /// The task's name.
    pub fn name(&self) -> &str {
        str::from_utf8(&self.name).unwrap_or_default().trim_end_matches('\0')
    }
}

/// A ring of entries with one writer and one reader.
#[derive(Zeroable)]
#[repr(C)]
pub struct Journal {
    /// When the application's code began and ended, or 0 if it has not.
    lifetime_ns: [AtomicU64; 2],
    calls: AtomicU64,
    /// How many of them are running now.
    running: AtomicU64,
    written: AtomicU64,
    read: AtomicU64,
    entries: [[AtomicU64; WORDS]; CAPACITY as usize],
}

/// What became of an entry.
pub(crate) enum Written {
    Quietly,
    /// The reader should be told to read.
    AtHalfWay,
    NotAtAll,
}

impl Journal {
    pub(crate) fn write(&self, entry: Entry) -> Written {
        let written = self.written.load(Relaxed);
        let unread = written.wrapping_sub(self.read.load(Acquire));
        if unread >= CAPACITY {
            return Written::NotAtAll;
        }
        let words: [u64; WORDS] = bytemuck::cast(entry);
        self.slot(written).iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
        self.written.store(written.wrapping_add(1), Release);
        if written % (CAPACITY / 2) == CAPACITY / 2 - 1 {
            Written::AtHalfWay
        } else {
            Written::Quietly
        }
    }

    /// Takes the entries that have been written since the last time.
    pub fn read(&self, mut take: impl FnMut(Entry)) {
        let (read, written) = (self.read.load(Relaxed), self.written.load(Acquire));
        for offset in 0..written.wrapping_sub(read).min(CAPACITY) {
            take(bytemuck::cast(
                self.slot(read.wrapping_add(offset)).each_ref().map(|word| word.load(Relaxed)),
            ));
        }
        self.read.store(written, Release);
    }

    /// When the application's code began and ended, with `assumed` for what it did not note.
    pub fn lifetime_ns(&self, assumed: Range<u64>) -> Range<u64> {
        let [start, end] = self
            .lifetime_ns
            .each_ref()
            .map(|time| Some(time.load(Relaxed)).filter(|time| assumed.contains(time)));
        start.unwrap_or(assumed.start)..end.unwrap_or(assumed.end)
    }

    /// How many calls the application has made.
    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    /// Whether one of them is running on a CPU.
    pub fn is_in_call(&self) -> bool {
        self.running.load(Relaxed) != 0
    }

    pub(crate) fn note_calls(&self, calls: u64) {
        self.calls.store(calls, Relaxed);
    }

    pub(crate) fn note_running(&self, call: impl FnOnce()) {
        self.running.fetch_add(1, Relaxed);
        call();
        self.running.fetch_sub(1, Relaxed);
    }

    pub(crate) fn note_start(&self, now: u64) {
        self.lifetime_ns[0].store(now, Relaxed);
    }

    pub(crate) fn note_end(&self, now: u64) {
        self.lifetime_ns[1].store(now, Relaxed);
    }

    fn slot(&self, position: u64) -> &[AtomicU64; WORDS] {
        &self.entries[(position % CAPACITY) as usize]
    }
}
