//! The CPUs as slots, each held by one process while it runs a task.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use ferrogate_runtime::MAX_CPUS;
use rustix::thread::futex::{self, Flags, Timespec};

const FREE: u32 = 0;
/// Free for whoever has waited.
const OFFERED: u32 = u32::MAX;
/// A task that takes longer passes its CPU on, since next to it a switch of processes is cheap.
const LONG_TASK_NS: u64 = 100_000;
/// A waiter looks again this often, in case whoever should have woken it has died.
const NAP: Timespec = Timespec { tv_sec: 0, tv_nsec: 5_000_000 };
/// After this a waiter takes a CPU from its holder, so that a stopped process cannot stop the others.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Zeroable)]
#[repr(C)]
pub(crate) struct Cpus {
    /// Each one's process.
    holders: [AtomicU32; MAX_CPUS],
    /// Not zero if a process may be waiting.
    wanted: AtomicU32,
}

impl Cpus {
    /// Takes one of `count` CPUs for `process`, if it can the `preferred` one.
    pub fn take(&self, process: u32, preferred: usize, count: usize) -> usize {
        let claim = |state| {
            (preferred..count).chain(0..preferred).find(|&cpu| {
                self.holders[cpu].compare_exchange(state, process, SeqCst, SeqCst).is_ok()
            })
        };
        claim(FREE).unwrap_or_else(|| {
            let began = Instant::now();
            while began.elapsed() < PATIENCE {
                self.wanted.store(1, SeqCst);
                if let Some(cpu) = claim(FREE) {
                    return cpu;
                }
                // However the wait ends, the next step is to look.
                let _ = futex::wait(&self.wanted, Flags::empty(), 1, Some(&NAP));
                if let Some(cpu) = claim(OFFERED) {
                    return cpu;
                }
            }
            self.holders[preferred].store(process, SeqCst);
            preferred
        })
    }

    pub fn give_back(&self, process: u32, cpu: usize, held_ns: u64) {
        let pass = |from, to| self.holders[cpu].compare_exchange(from, to, SeqCst, SeqCst).is_ok();
        let offer = held_ns > LONG_TASK_NS && self.wanted.load(SeqCst) != 0;
        if pass(process, if offer { OFFERED } else { FREE }) && !self.wake_one() && offer {
            pass(OFFERED, FREE);
        }
    }

    /// Frees the CPUs of a process that has ended, or with none frees them all.
    pub fn reclaim(&self, process: Option<u32>) {
        for holder in &self.holders {
            if process.is_none_or(|process| holder.load(SeqCst) == process) {
                holder.store(FREE, SeqCst);
                self.wake_one();
            }
        }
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicBool;
    use std::thread;

    use super::*;

    #[test]
    fn a_dead_or_stopped_holder_loses_its_cpu() {
        let cpus = Cpus::zeroed();
        assert_eq!([7, 8].map(|process| cpus.take(process, 1, 2)), [1, 0]);
        cpus.reclaim(Some(7));
        assert_eq!([9, 10].map(|process| cpus.take(process, 0, 2)), [1, 0]);
        cpus.give_back(8, 0, 0);
        assert_eq!(cpus.holders[0].load(SeqCst), 10);
    }

    #[test]
    fn no_cpu_has_two_holders() {
        let (cpus, busy) = (&Cpus::zeroed(), &[const { AtomicBool::new(false) }; 2]);
        let work = |process| {
            for task in 0..2000 {
                let cpu = cpus.take(process, 0, 2);
                assert!(!busy[cpu].swap(true, SeqCst));
                (0..100).for_each(|_| std::hint::spin_loop());
                busy[cpu].store(false, SeqCst);
                cpus.give_back(process, cpu, task % 500 / 499 * 2 * LONG_TASK_NS);
            }
        };
        thread::scope(|scope| (1..6).for_each(|process| drop(scope.spawn(move || work(process)))));
    }
}
