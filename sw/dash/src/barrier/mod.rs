//! `cedr_barrier_t`.

#![allow(unsafe_code)]

mod debts;

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, SystemTime};

pub use debts::Debt;
use libc::{pthread_cond_t, pthread_mutex_t};

static HAS_TARGET: AtomicBool = AtomicBool::new(false);

/// Says that this program's barriers have the fourth field, which nothing in them can show.
#[unsafe(no_mangle)]
pub extern "C" fn dash_use_counted_barriers() {
    HAS_TARGET.store(true, Relaxed);
}

/// A barrier in C's memory, where it may end before `target`.
#[repr(C)]
pub struct RawBarrier {
    condition: *mut pthread_cond_t,
    mutex: *mut pthread_mutex_t,
    counter: *mut AtomicU32,
    target: *const u32,
}

/// Its fields when a call was made. They may be followed only while that call is yet to be counted.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Barrier {
    condition: *mut pthread_cond_t,
    mutex: *mut pthread_mutex_t,
    counter: NonNull<AtomicU32>,
    target: *const u32,
}

// SAFETY: what it points to is there for threads to share.
unsafe impl Send for Barrier {}

impl Barrier {
    /// The barrier at `raw`, unless that or its counter is null.
    ///
    /// # Safety
    /// All that is not null must be valid until the call has been counted.
    pub unsafe fn read(raw: *const RawBarrier) -> Option<Self> {
        let raw = NonNull::new(raw.cast_mut())?.as_ptr();
        // SAFETY: no reference to the whole is made, and the last field is read only if it is there.
        unsafe {
            Some(Self {
                condition: (*raw).condition,
                mutex: (*raw).mutex,
                counter: NonNull::new((*raw).counter)?,
                target: if HAS_TARGET.load(Relaxed) { (*raw).target } else { ptr::null() },
            })
        }
    }

    pub fn can_be_waited_on(&self) -> bool {
        !self.condition.is_null() && !self.mutex.is_null()
    }

    /// Counts calls, and gives the total.
    pub fn add(&self, calls: u32) -> u32 {
        // SAFETY: those calls have kept it valid until now.
        unsafe { self.counter.as_ref() }.fetch_add(calls, Release).wrapping_add(calls)
    }

    /// If the mutex can be had within `patience`, counts `calls()` under it, and signals.
    fn settle(&self, patience: Duration, calls: impl FnOnce() -> u32) -> bool {
        // SAFETY: calls are still uncounted when the mutex is taken, and the application cannot
        // see otherwise until it is unlocked, which is the last thing done.
        unsafe {
            let locked = match patience.is_zero() {
                true => libc::pthread_mutex_trylock(self.mutex),
                false => libc::pthread_mutex_timedlock(self.mutex, &deadline(patience)),
            } == 0;
            if locked {
                self.announce(calls());
                libc::pthread_mutex_unlock(self.mutex);
            }
            locked
        }
    }

    /// Counts calls, and says whether that was cause to signal.
    ///
    /// # Safety
    /// This thread must hold the mutex.
    unsafe fn announce(&self, calls: u32) -> bool {
        let total = self.add(calls);
        // SAFETY: the application cannot see the count, and so end the barrier, without the mutex.
        unsafe {
            let is_due = self.target.as_ref().is_none_or(|&target| total >= target);
            is_due && libc::pthread_cond_broadcast(self.condition) == 0
        }
    }
}

/// See [`crate::attend`].
pub unsafe fn attend(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> bool {
    let ended = debts::collect(|barrier| (barrier.condition, barrier.mutex) == (condition, mutex));
    // SAFETY: the caller holds that barrier's mutex.
    ended.is_some_and(|(barrier, calls)| unsafe { barrier.announce(calls) })
}

fn deadline(patience: Duration) -> libc::timespec {
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + patience;
    libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos() as _ }
}
