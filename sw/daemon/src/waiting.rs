//! Applications wait for their calls in `pthread_cond_wait`, and they find this one first.
//!
//! Sleeping and being woken takes ten times as long as a small call. So a thread whose calls are
//! about to end stays awake for them. Any other wait is the C library's.

#![allow(unsafe_code)]

use std::ffi::c_int;

use libc::{pthread_cond_t, pthread_mutex_t, time_t, timespec};

unsafe extern "C-unwind" {
    /// It unwinds if the thread is cancelled.
    fn pthread_cond_timedwait(
        condition: *mut pthread_cond_t,
        mutex: *mut pthread_mutex_t,
        deadline: *const timespec,
    ) -> c_int;
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn pthread_cond_wait(
    condition: *mut pthread_cond_t,
    mutex: *mut pthread_mutex_t,
) -> c_int {
    const NEVER: timespec = timespec { tv_sec: time_t::MAX, tv_nsec: 0 };
    // SAFETY: the caller holds the mutex, and has the same duties as to the function that this hides.
    unsafe {
        if dash::attend(condition, mutex) {
            0
        } else {
            pthread_cond_timedwait(condition, mutex, &NEVER)
        }
    }
}
