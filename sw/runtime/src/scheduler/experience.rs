//! What completions have shown about the estimates.

use rustc_hash::FxHashMap;

/// The weight of the latest completion.
const NEWS: f64 = 0.25;
/// The share of bad experience with a unit that outlasts a round. It has to fade, since a unit that
/// is shunned gets no chance to do better.
const GRUDGE: f64 = 0.999;

/// The first guess at what becomes of a result that nothing waits for. Most kernels are links in a
/// chain.
const USUAL_FATE: Fate = Fate { synced: 0.1, copied: 0.05 };

/// The chances that a job's result is synced for a CPU, and that it is copied home too.
#[derive(Clone, Copy)]
pub(super) struct Fate {
    pub synced: f64,
    pub copied: f64,
}

impl Fate {
    pub fn certain(is_synced: bool, is_copied: bool) -> Self {
        Self { synced: is_synced.into(), copied: is_copied.into() }
    }
}

/// Real time over estimated time, as a moving average.
#[derive(Clone, Copy, Default)]
struct Ratio(Option<f64>);

impl Ratio {
    fn get(self) -> f64 {
        self.0.unwrap_or(1.0)
    }

    fn note(&mut self, expected_ns: f64, actual_ns: u64) {
        if expected_ns >= 1.0 {
            let latest = actual_ns as f64 / expected_ns;
            self.0 = Some(self.0.map_or(latest, |known| known + NEWS * (latest - known)));
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Accelerator {
    speed: Ratio,
    /// The time that a job is expected to lose by failing.
    lost_ns: f64,
}

pub(super) struct Experience {
    /// By the task's name.
    cpu: FxHashMap<&'static str, Ratio>,
    copies: Ratio,
    /// By the fingerprint of the work.
    fates: FxHashMap<u64, Fate>,
    accelerators: Vec<Accelerator>,
}

impl Experience {
    pub fn new(accelerators: usize) -> Self {
        let accelerators = vec![Accelerator::default(); accelerators];
        Self {
            cpu: FxHashMap::default(),
            copies: Ratio::default(),
            fates: FxHashMap::default(),
            accelerators,
        }
    }

    pub fn cpu(&self, name: &str) -> f64 {
        self.cpu.get(name).map_or(1.0, |ratio| ratio.get())
    }

    pub fn copies(&self) -> f64 {
        self.copies.get()
    }

    pub fn unit(&self, accelerator: usize) -> f64 {
        self.accelerators[accelerator].speed.get()
    }

    pub fn lost_ns(&self, accelerator: usize) -> f64 {
        self.accelerators[accelerator].lost_ns
    }

    pub fn fate(&self, work: u64) -> Fate {
        self.fates.get(&work).copied().unwrap_or(USUAL_FATE)
    }

    pub fn of_sequel(&mut self, work: u64, latest: Fate) {
        let Fate { synced, copied } = self.fates.entry(work).or_insert(USUAL_FATE);
        *synced += NEWS * (latest.synced - *synced);
        *copied += NEWS * (latest.copied - *copied);
    }

    pub fn of_cpu(&mut self, name: &'static str, expected_ns: f64, actual_ns: u64) {
        self.cpu.entry(name).or_default().note(expected_ns, actual_ns);
    }

    pub fn of_copies(&mut self, expected_ns: u64, actual_ns: u64) {
        self.copies.note(expected_ns as f64, actual_ns);
    }

    pub fn of_job(&mut self, accelerator: usize, expected_ns: f64, actual_ns: u64) {
        let Accelerator { speed, lost_ns } = &mut self.accelerators[accelerator];
        speed.note(expected_ns, actual_ns);
        *lost_ns *= 1.0 - NEWS;
    }

    /// Failures add up, so that in the end not even the largest task is worth the try.
    pub fn of_failure(&mut self, accelerator: usize, wasted_ns: u64) {
        self.accelerators[accelerator].lost_ns += wasted_ns as f64;
    }

    pub fn fade(&mut self) {
        for Accelerator { speed, lost_ns } in &mut self.accelerators {
            speed.0 = speed.0.map(|ratio| ratio.min(1.0 + (ratio - 1.0) * GRUDGE));
            *lost_ns *= GRUDGE;
        }
    }
}
