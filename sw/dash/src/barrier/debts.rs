//! Counts ended calls on their barriers, in bulk and without holding up a worker.
//!
//! Applications keep the mutex while they submit, so a worker only tries it, and only after a
//! barrier's last call. A clerk, which can afford to wait, sees to the rest.

use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::Barrier;

/// How far a count may lag while more calls are under way, and how long the clerk tries one mutex.
const TICK: Duration = Duration::from_millis(1);
/// How long a worker tries. The application is likely about to wait, or to make another call.
const MOMENT: Duration = Duration::from_micros(10);

static BOOKS: LazyLock<Mutex<Books>> = LazyLock::new(Mutex::default);
static BELL: Condvar = Condvar::new();

#[derive(Default)]
struct Books {
    accounts: FxHashMap<Barrier, Account>,
    clerk: Clerk,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Clerk {
    #[default]
    Asleep,
    /// Until the next tick.
    Dozing,
    Busy,
}

#[derive(Default)]
struct Account {
    under_way: u32,
    /// Calls that have ended and have not been counted.
    owed: u32,
    /// A thread is after the mutex. What is owed is its alone to count, so the barrier lasts.
    is_claimed: bool,
    /// The application holds the mutex, and will count the calls itself if they end soon.
    is_attended: bool,
}

impl Account {
    fn is_open(&self) -> bool {
        self.owed > 0 && !self.is_claimed
    }
}

/// One call's duty to its barrier. Dropping it says that the call has ended.
pub struct Debt(Barrier);

impl Debt {
    pub fn to(barrier: Barrier) -> Self {
        books().accounts.entry(barrier).or_default().under_way += 1;
        Self(barrier)
    }
}

impl Drop for Debt {
    fn drop(&mut self) {
        let mut books = books();
        let account = books.accounts.entry(self.0).or_default();
        (account.under_way, account.owed) = (account.under_way - 1, account.owed + 1);
        let mut began = None;
        while books.due(&self.0).is_some_and(|account| account.under_way == 0)
            && began.get_or_insert_with(Instant::now).elapsed() < MOMENT
        {
            books = pay(books, self.0, Duration::ZERO);
        }
        books.call_clerk(&self.0);
    }
}

impl Books {
    /// The barrier's account, if it is owed something that no other thread is seeing to.
    fn due(&self, barrier: &Barrier) -> Option<&Account> {
        self.accounts.get(barrier).filter(|account| account.is_open() && !account.is_attended)
    }

    fn call_clerk(&mut self, barrier: &Barrier) {
        static HIRED: Once = Once::new();
        self.clerk = match (self.clerk, self.due(barrier).map(|account| account.under_way)) {
            (Clerk::Asleep | Clerk::Dozing, Some(0)) => Clerk::Busy,
            (Clerk::Asleep, Some(_)) => Clerk::Dozing,
            _ => return,
        };
        HIRED.call_once(|| drop(thread::spawn(clerk)));
        BELL.notify_one();
    }
}

/// For a thread that holds a barrier's mutex: takes all of its calls, if they end in a moment.
pub(super) fn collect(is_wanted: impl Fn(&Barrier) -> bool) -> Option<(Barrier, u32)> {
    let (began, barrier) = (Instant::now(), books().accounts.keys().copied().find(is_wanted)?);
    loop {
        let mut books = books();
        let account = books.accounts.get_mut(&barrier)?;
        if account.under_way == 0 && account.is_open() {
            return books.accounts.remove(&barrier).map(|account| (barrier, account.owed));
        }
        account.is_attended = began.elapsed() < 2 * MOMENT;
        if !account.is_attended {
            books.call_clerk(&barrier);
            return None;
        }
        drop(books);
        thread::yield_now();
    }
}

fn books() -> MutexGuard<'static, Books> {
    BOOKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts what is owed to `barrier`, unless another thread is about to or its mutex stays taken.
fn pay(
    mut held: MutexGuard<'static, Books>,
    barrier: Barrier,
    patience: Duration,
) -> MutexGuard<'static, Books> {
    match held.accounts.get_mut(&barrier) {
        Some(account) if account.is_open() => account.is_claimed = true,
        _ => return held,
    }
    drop(held);
    let is_paid = barrier.settle(patience, || {
        let accounts = &mut books().accounts;
        let Account { under_way, owed, .. } = accounts.remove(&barrier).unwrap_or_default();
        if under_way > 0 {
            accounts.insert(barrier, Account { under_way, ..Account::default() });
        }
        owed
    });
    held = books();
    if !is_paid {
        held.accounts.entry(barrier).or_default().is_claimed = false;
    }
    held
}

fn clerk() {
    let mut books = books();
    loop {
        books = BELL
            .wait_while(books, |books| books.clerk == Clerk::Asleep)
            .unwrap_or_else(PoisonError::into_inner);
        let dozed = BELL.wait_timeout_while(books, TICK, |books| books.clerk == Clerk::Dozing);
        (books, _) = dozed.unwrap_or_else(PoisonError::into_inner);
        books.clerk = Clerk::Busy;
        for barrier in Vec::from_iter(books.accounts.keys().copied()) {
            books = pay(books, barrier, TICK);
        }
        let open = || books.accounts.values().filter(|account| account.is_open());
        books.clerk = match open().map(|account| account.under_way).min() {
            None => Clerk::Asleep,
            Some(0) => Clerk::Busy,
            Some(_) => Clerk::Dozing,
        };
    }
}
