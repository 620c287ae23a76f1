//! Where this process's calls go.

#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ferrogate_runtime::remote::{Call, Catalogue, Host, Outline};

use crate::barrier::{self, Barrier, Debt};
use crate::calls::Boxed;

static HOST: OnceLock<&dyn Host> = OnceLock::new();
/// The application has forked, and this is the child. It has none of the host's threads.
static IS_FORK: AtomicBool = AtomicBool::new(false);

/// Has `host` schedule every call from now on. A process has one host for life.
pub fn attach(host: &'static dyn Host) {
    extern "C" fn detach() {
        IS_FORK.store(true, Relaxed);
    }
    HOST.get_or_init(|| host);
    // SAFETY: the handler only stores to an atomic.
    unsafe { libc::pthread_atfork(None, None, Some(detach)) };
}

/// Waits a moment, awake, for the calls whose barrier this is. True if they have ended and have
/// been counted and signalled, so that the caller need not wait on the condition.
///
/// # Safety
/// This thread must hold the mutex.
pub unsafe fn attend(
    condition: *mut libc::pthread_cond_t,
    mutex: *mut libc::pthread_mutex_t,
) -> bool {
    // SAFETY: as promised.
    host(Manner::Scheduled).is_some() && unsafe { barrier::attend(condition, mutex) }
}

/// Whether a function is a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    Scheduled,
    AtOnce,
}

fn host(manner: Manner) -> Option<&'static dyn Host> {
    HOST.get().copied().filter(|_| manner == Manner::Scheduled && !IS_FORK.load(Relaxed))
}

/// Returns when the call is done.
pub fn call(mut call: Boxed, manner: Manner) {
    match host(manner) {
        Some(host) => host.call(&mut *call),
        None => call.run(),
    }
}

/// Returns at once, if there is a host to do the call and a barrier to wait on.
pub fn start(call: Boxed, manner: Manner, barrier: Option<Barrier>) {
    match host(manner).zip(barrier.filter(Barrier::can_be_waited_on)) {
        Some((host, barrier)) => host.submit(Box::new(Awaited { call, _debt: Debt::to(barrier) })),
        None => {
            self::call(call, manner);
            if let Some(barrier) = barrier {
                barrier.add(1);
            }
        }
    }
}

struct Awaited {
    call: Boxed,
    _debt: Debt,
}

impl Call for Awaited {
    fn name(&self) -> &'static str {
        self.call.name()
    }

    fn outline(&self, catalogue: &Catalogue) -> Outline {
        self.call.outline(catalogue)
    }

    fn run(&mut self) {
        self.call.run();
    }

    fn inputs(&self) -> Vec<Vec<u32>> {
        self.call.inputs()
    }

    fn accept(&mut self, output: Vec<u32>) {
        self.call.accept(output);
    }
}
