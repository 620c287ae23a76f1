//! `cedr_barrier_t`.

#![allow(unsafe_code)]

mod pending;

use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU32};
use std::thread;
use std::time::{Duration, Instant};

use libc::{pthread_cond_t, pthread_mutex_t};
pub use pending::PendingCall;

use crate::process::is_hcw_2024;

/// How long a thread tries a mutex before it leaves the wait to a new thread, which costs more. The
/// application is likely about to wait, and so to release it.
const LOCK_SPIN: Duration = Duration::from_micros(20);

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
                target: if is_hcw_2024() { (*raw).target } else { ptr::null() },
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

    /// Counts the calls that have ended, with the mutex held. This never waits long: if another
    /// thread keeps the mutex, a new one waits for it.
    fn flush(self) {
        let mut began = None;
        // SAFETY: those calls keep the barrier valid until they are counted.
        while unsafe { libc::pthread_mutex_trylock(self.mutex) } != 0 {
            if self.is_held_by_this_thread() {
                return self.count();
            } else if began.get_or_insert_with(Instant::now).elapsed() > LOCK_SPIN {
                let waiter = thread::Builder::new().name("dash-barrier".into());
                if waiter.spawn(move || self.wait_and_count()).is_err() {
                    self.wait_and_count();
                }
                return;
            }
        }
        self.count_and_unlock();
    }

    fn wait_and_count(self) {
        // SAFETY: as in `flush`.
        unsafe { libc::pthread_mutex_lock(self.mutex) };
        self.count_and_unlock();
    }

    fn count_and_unlock(self) {
        self.count();
        // SAFETY: the application cannot see the count, and so end the barrier, without the mutex.
        unsafe { libc::pthread_mutex_unlock(self.mutex) };
    }

    /// This thread must hold the mutex.
    fn count(self) {
        let (calls, is_idle) = pending::take_ended(self);
        let total = self.add(calls);
        // SAFETY: as in `count_and_unlock`.
        unsafe {
            if self.target.as_ref().map_or(is_idle, |&target| total >= target) {
                libc::pthread_cond_broadcast(self.condition);
            }
        }
    }

    /// POSIX has no way to ask this, but glibc keeps the owner in a mutex's third `int`.
    fn is_held_by_this_thread(self) -> bool {
        // SAFETY: as in `flush`. Every mutex is larger than that, and aligned for it.
        let (owner, own) =
            unsafe { (&*self.mutex.cast::<AtomicI32>().add(2), libc::syscall(libc::SYS_gettid)) };
        cfg!(target_env = "gnu") && owner.load(Relaxed) == own as i32
    }
}
