//! The CPUs as slots, each held by one process while it runs a task.

use std::fs;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use ferrogate_runtime::MAX_CPUS;
use ferrogate_runtime::remote::CpuLock;
use rustix::thread::futex::{self, Flags, Timespec};

const FREE: u32 = 0;
/// Free for whoever has waited.
const OFFERED: u32 = u32::MAX;
/// A task that takes longer passes its CPU on, since next to it a switch of processes is cheap.
const LONG_TASK_NS: u64 = 100_000;
/// A waiter looks again this often, in case whoever should have woken it has died.
const WAIT_TIMEOUT: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };
/// How often it checks for a holder that has been stopped, which must not stop the others.
const STOPPED_CHECK_PERIOD: Duration = Duration::from_millis(200);

/// What all instances share.
#[derive(Zeroable)]
#[repr(C)]
pub struct CpuSlots {
    /// Each one's process.
    holders: [AtomicU32; MAX_CPUS],
    /// Not zero if a process may be waiting.
    wanted: AtomicU32,
}

impl CpuSlots {
    /// Whether that process is running a task.
    pub fn is_held_by(&self, process: u32) -> bool {
        self.holders.iter().any(|holder| holder.load(SeqCst) == process)
    }

    /// Frees the CPUs of a process that has ended.
    pub fn reclaim(&self, process: u32) {
        for _ in (0..MAX_CPUS).filter(|&cpu| self.pass(cpu, process, FREE)) {
            self.wake_one();
        }
    }

    fn pass(&self, cpu: usize, from: u32, to: u32) -> bool {
        self.holders[cpu].compare_exchange(from, to, SeqCst, SeqCst).is_ok()
    }

    fn wake_one(&self) -> bool {
        let woken = self.wanted.load(SeqCst) != 0
            && self.wanted.swap(0, SeqCst) != 0
            && futex::wake(&self.wanted, Flags::empty(), 1).is_ok_and(|woken| woken > 0);
        if woken {
            // There may be more.
            self.wanted.store(1, SeqCst);
        }
        woken
    }
}

/// One process's way to the first few slots.
pub struct Holder<'a> {
    pub(crate) slots: &'a CpuSlots,
    pub(crate) cpus: usize,
    pub(crate) process: u32,
}

impl Holder<'_> {
    /// Takes a slot whose state is one that `is_open`.
    fn claim(&self, preferred: usize, is_open: impl Fn(u32) -> bool) -> Option<usize> {
        (preferred..self.cpus).chain(0..preferred).find(|&cpu| {
            let state = self.slots.holders[cpu].load(SeqCst);
            is_open(state) && self.slots.pass(cpu, state, self.process)
        })
    }

    fn wait(&self, preferred: usize) -> usize {
        let mut next_check = Instant::now() + STOPPED_CHECK_PERIOD;
        loop {
            self.slots.wanted.store(1, SeqCst);
            if let Some(cpu) = self.claim(preferred, |state| state == FREE) {
                return cpu;
            }
            // However the wait ends, the next step is to look.
            let _ = futex::wait(&self.slots.wanted, Flags::empty(), 1, Some(&WAIT_TIMEOUT));
            let checks = Instant::now() >= next_check;
            if checks {
                next_check = Instant::now() + STOPPED_CHECK_PERIOD;
            }
            if let Some(cpu) = self.claim(preferred, |it| it == OFFERED || checks && is_stopped(it))
            {
                return cpu;
            }
        }
    }
}

impl CpuLock for Holder<'_> {
    fn acquire(&self, preferred: usize) -> (usize, bool) {
        let free = self.claim(preferred, |state| state == FREE);
        (free.unwrap_or_else(|| self.wait(preferred)), free.is_none())
    }

    fn release(&self, cpu: usize, held_ns: u64) {
        let Self { slots, process, .. } = *self;
        let offers = held_ns > LONG_TASK_NS && slots.wanted.load(SeqCst) != 0;
        let is_released = slots.pass(cpu, process, if offers { OFFERED } else { FREE });
        if is_released && !slots.wake_one() && offers {
            slots.pass(cpu, OFFERED, FREE);
        }
    }
}

/// Whether a signal or a debugger has stopped that process, or there is no such one.
pub fn is_stopped(process: u32) -> bool {
    // The state follows the name, which is in brackets and may hold anything.
    let stat = fs::read(format!("/proc/{process}/stat"));
    let state = |stat: Vec<u8>| stat.rsplit(|&byte| byte == b')').next()?.get(1).copied();
    match stat.map(state) {
        Ok(state) => matches!(state, Some(b'T' | b't')),
        Err(cause) => cause.kind() == std::io::ErrorKind::NotFound,
    }
}

#[cfg(test)]
mod tests {
    use std::process::{self, Command};
    use std::sync::atomic::AtomicBool;
    use std::thread;

    use super::*;

    #[test]
    fn only_a_dead_or_stopped_holder_loses_its_cpu() {
        let (slots, mut child) =
            (&CpuSlots::zeroed(), Command::new("sleep").arg("60").spawn().unwrap());
        let [ours, its] =
            [process::id(), child.id()].map(|process| Holder { slots, cpus: 1, process });
        assert_eq!(its.acquire(0), (0, false));
        thread::scope(|scope| {
            let waiter = scope.spawn(|| ours.acquire(0));
            thread::sleep(3 * STOPPED_CHECK_PERIOD);
            assert!(!waiter.is_finished());
            Command::new("sh")
                .args(["-c", &format!("kill -STOP {}", child.id())])
                .status()
                .unwrap();
        });
        its.release(0, 0);
        assert!(slots.is_held_by(process::id()));
        slots.reclaim(process::id());
        assert_eq!(its.acquire(0), (0, false));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(ours.acquire(0), (0, true));
    }

    #[test]
    fn no_cpu_has_two_holders() {
        let (slots, busy) = (&CpuSlots::zeroed(), &[const { AtomicBool::new(false) }; 2]);
        let work = || {
            let holder = Holder { slots, cpus: 2, process: process::id() };
            for task in 0..2000 {
                let (cpu, _) = holder.acquire(0);
                assert!(!busy[cpu].swap(true, SeqCst));
                (0..100).for_each(|_| std::hint::spin_loop());
                busy[cpu].store(false, SeqCst);
                holder.release(cpu, task % 500 / 499 * 2 * LONG_TASK_NS);
            }
        };
        thread::scope(|scope| (0..5).for_each(|_| drop(scope.spawn(work))));
    }
}
