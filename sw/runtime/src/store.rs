//! What stands behind an array: whether it exists yet, and where its copies are.

use std::ops::Deref;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crate::Error;
use crate::offload::Resident;

/// Tells runs apart, since they may share arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RunId(u64);

impl RunId {
    pub fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }
}

/// An array without its type. Every task has one as its output, if only an empty one to wait on.
#[derive(Default)]
pub(crate) struct Store {
    pub words: usize,
    /// The run whose task makes it.
    pub maker: OnceLock<RunId>,
    /// That of the work that makes it, if the run learns what becomes of such results.
    pub fingerprint: OnceLock<u64>,
    outcome: OnceLock<Result<(), Box<Error>>>,
    /// The arrays of a replayed script never have any.
    contents: OnceLock<Box<[u32]>>,
    /// It lies in ordinary memory.
    at_home: AtomicBool,
    uses: Mutex<Vec<(RunId, Use)>>,
}

/// What one run has to do with an array.
#[derive(Default)]
pub(crate) struct Use {
    /// The scheduler's keys of the tasks that wait for it to be made.
    pub followers: Vec<usize>,
    /// One of them can only run on a CPU.
    pub wanted_at_home: bool,
    /// One of them is a fetch, which will copy it out.
    pub wanted_copied: bool,
    /// The unfinished tasks that could read it on an accelerator.
    pub readers: usize,
    /// Its copy in DMA memory.
    pub resident: Option<Resident>,
}

impl Store {
    pub fn holding(contents: Vec<u32>) -> Arc<Self> {
        Arc::new(Self {
            words: contents.len(),
            contents: contents.into_boxed_slice().into(),
            ..Self::made()
        })
    }

    /// Stands in for an array where only time matters.
    pub fn hollow(words: usize) -> Arc<Self> {
        Arc::new(Self { words, ..Self::made() })
    }

    /// The output of a task that has yet to run.
    pub fn awaited(words: usize) -> Arc<Self> {
        Arc::new(Self { words, ..Self::default() })
    }

    fn made() -> Self {
        Self { outcome: Ok(()).into(), at_home: true.into(), ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        self.words.saturating_mul(size_of::<u32>())
    }

    pub fn outcome(&self) -> Option<Result<(), &Error>> {
        self.outcome.get().map(|outcome| outcome.as_ref().copied().map_err(|error| &**error))
    }

    pub fn wait(&self) -> Result<(), Error> {
        self.outcome.wait().clone().map_err(|error| *error)
    }

    pub fn contents(&self) -> Option<&[u32]> {
        self.contents.get().map(|contents| &**contents)
    }

    /// Its words, at home or else in DMA memory that is open to CPUs.
    pub fn view(&self) -> Option<Words<'_>> {
        let at_home = || self.contents().map(Words::AtHome);
        let in_place = || {
            let place = self.resident(*self.maker.get()?)?;
            place.words(0).is_some().then(|| Words::InPlace(place, self.words))
        };
        // It may be evicted between the first two looks.
        at_home().or_else(in_place).or_else(at_home)
    }

    /// Copies it out of DMA memory that is open to CPUs.
    pub fn bring_home(&self) {
        if let Some(words @ Words::InPlace(..)) = self.view() {
            self.fill(words.to_vec());
        }
        self.come_home();
    }

    /// Keeps the first contents that it is given.
    pub fn fill(&self, contents: Vec<u32>) {
        let _ = self.contents.set(contents.into());
    }

    /// Whether a task that only a CPU can run is waiting for it.
    pub fn is_wanted_at_home(&self, run: RunId) -> bool {
        self.look(run, |used| used.wanted_at_home) == Some(true)
    }

    pub fn is_at_home(&self) -> bool {
        self.at_home.load(Acquire)
    }

    /// Whether it has been made, and lies only in DMA memory.
    pub fn is_away(&self) -> bool {
        !self.is_at_home() && matches!(self.outcome(), Some(Ok(())))
    }

    pub fn come_home(&self) {
        self.at_home.store(true, Release);
    }

    pub fn resident(&self, run: RunId) -> Option<Resident> {
        self.look(run, |used| used.resident.clone()).flatten()
    }

    pub fn look<T>(&self, run: RunId, look: impl FnOnce(&Use) -> T) -> Option<T> {
        self.uses().iter().find(|(user, _)| *user == run).map(|(_, used)| look(used))
    }

    pub fn change<T>(&self, run: RunId, change: impl FnOnce(&mut Use) -> T) -> T {
        let mut uses = self.uses();
        let position = uses.iter().position(|(user, _)| *user == run);
        let mut used = position.map_or_else(Use::default, |position| uses.swap_remove(position).1);
        let result = change(&mut used);
        if used.readers > 0 || used.resident.is_some() || !used.followers.is_empty() {
            uses.reserve_exact(1);
            uses.push((run, used));
        }
        result
    }

    fn uses(&self) -> MutexGuard<'_, Vec<(RunId, Use)>> {
        self.uses.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An array's words. They stay in place while this lasts.
pub(crate) enum Words<'a> {
    AtHome(&'a [u32]),
    InPlace(Resident, usize),
}

impl Deref for Words<'_> {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        match self {
            Self::AtHome(words) => words,
            Self::InPlace(place, count) => place.words(*count).expect("an open block stays open"),
        }
    }
}

/// The duty to settle a task's output. Nobody waits for ever: dropping it is a failure.
pub(crate) struct Promise(pub Arc<Store>);

impl Promise {
    pub fn settle(&self, outcome: Result<(), Error>) {
        self.0.outcome.get_or_init(|| outcome.map_err(Box::new));
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.settle(Err(Error::Stopped));
    }
}
