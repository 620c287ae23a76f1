//! The default policy.
//!
//! On a Zynq the CPUs are what runs out, since they also copy and sync for the accelerators. So each choice
//! goes to what takes the least CPU time, from now until the result of its chain is back, counting
//! the time in which the CPUs would have nothing to do but wait for it.

use super::{Assignment, Offload, Policy, Ready, Target};
use crate::Placement;

/// Merges like tasks into jobs, keeps chains in DMA memory, and lets any free CPU do the rest.
#[derive(Clone, Copy, Debug)]
pub struct Auto;

impl Policy for Auto {
    fn name(&self) -> &'static str {
        "auto"
    }

    fn assign(&self, ready: &[Ready], placement: Placement) -> Vec<Assignment> {
        let mut round = Round::new(ready, &placement);
        let mut assignments = Vec::new();
        for (group, tasks) in ready.iter().enumerate() {
            let mut left = tasks.count;
            while left > 0 {
                let Way { count, target, batch, .. } = round.choose(tasks, left);
                assignments.push(Assignment { group, count, target, batch });
                left -= count;
            }
        }
        // Long tasks go first, so that short ones are left to even out the end.
        assignments.sort_by(|a, b| ready[b.group].cpu_ns.total_cmp(&ready[a.group].cpu_ns));
        assignments
    }

    fn is_adaptive(&self) -> bool {
        true
    }
}

/// One way to run the next few tasks of a group.
struct Way {
    count: usize,
    target: Target,
    batch: usize,
    /// Each task's CPU time to the end of its chain.
    cpu_ns: f64,
    /// The time that it takes from an accelerator.
    unit_ns: f64,
    /// All that accelerator's work, with this.
    backlog_ns: f64,
    /// How long from now until it is over, were the CPUs to serve it first.
    end_ns: f64,
}

/// The load, as this round's choices so far leave it.
struct Round {
    cpus: usize,
    /// The CPUs had nothing to do when it began.
    is_quiet: bool,
    /// All work for the CPUs. Tasks that are still to be placed count at their cheapest.
    cpu_ns: f64,
    /// Their work that will become ready as the accelerators deliver.
    prospect_ns: f64,
    /// Each accelerator's.
    backlogs: Vec<f64>,
}

impl Round {
    fn new(ready: &[Ready], placement: &Placement) -> Self {
        let unplaced: f64 = ready.iter().map(|tasks| tasks.count as f64 * cheapest(tasks)).sum();
        let accelerators = placement.units().skip(placement.cpus());
        Self {
            cpus: placement.cpus(),
            is_quiet: placement.cpu_backlog() == 0,
            cpu_ns: placement.cpu_backlog() as f64 + unplaced,
            prospect_ns: placement.cpu_prospect() as f64,
            backlogs: accelerators.map(|unit| placement.backlog(unit) as f64).collect(),
        }
    }

    /// Books the best way to run some of the `left` tasks.
    fn choose(&mut self, tasks: &Ready, left: usize) -> Way {
        let offloads = tasks.offloads.iter().enumerate();
        let offloaded = offloads.flat_map(|(accelerator, offload)| {
            let ways = offload.as_ref().map(|offload| {
                self.job_sizes(tasks.count, offload)
                    .map(|count| self.offloaded(tasks, accelerator, offload, count.min(left)))
            });
            ways.into_iter().flatten()
        });
        let by_price = |a: &Way, b: &Way| {
            self.price(a).total_cmp(&self.price(b)).then(a.end_ns.total_cmp(&b.end_ns))
        };
        let best = offloaded.min_by(by_price);
        let on_cpus = self.on_cpus(tasks, best.as_ref().map_or(left, |way| way.count));
        let way = best.filter(|way| by_price(way, &on_cpus).is_lt()).unwrap_or(on_cpus);

        self.cpu_ns += way.count as f64 * (way.cpu_ns - cheapest(tasks));
        if let Target::Unit(unit) = way.target {
            self.backlogs[unit - self.cpus] += way.unit_ns;
        }
        way
    }

    /// As few jobs as can be, or as few as give every CPU the same amount to copy.
    fn job_sizes(&self, tasks: usize, offload: &Offload) -> [usize; 2] {
        let fewest = tasks.div_ceil(offload.batch);
        let shared = fewest.next_multiple_of(self.cpus);
        [if fewest == 1 { fewest } else { shared }, shared].map(|jobs| tasks.div_ceil(jobs))
    }

    fn on_cpus(&self, tasks: &Ready, count: usize) -> Way {
        let cpu_ns = tasks.cpu_ns + onward(tasks, count).from_home;
        let end_ns = cpu_ns * count.div_ceil(self.cpus) as f64;
        Way {
            count,
            target: Target::AnyCpu,
            batch: 1,
            cpu_ns,
            unit_ns: 0.0,
            backlog_ns: 0.0,
            end_ns,
        }
    }

    fn offloaded(&self, tasks: &Ready, accelerator: usize, offload: &Offload, count: usize) -> Way {
        let cpu_ns = driving(offload, count) + onward(tasks, count).from_dma;
        let unit_ns = offload.unit_ns(count) * count as f64;
        let backlog_ns = self.backlogs[accelerator] + unit_ns;
        Way {
            count,
            target: Target::Unit(self.cpus + accelerator),
            // A group that is whole may take later tasks along.
            batch: if count == tasks.count { offload.batch } else { count },
            cpu_ns,
            unit_ns,
            backlog_ns,
            end_ns: cpu_ns * count as f64 + backlog_ns,
        }
    }

    /// For each task: its CPU time, and that which the CPUs lose if it outlasts their other work.
    /// Applications submit a step at a time, so CPUs that are busy now will mostly find more to do.
    /// They are only taken to wait for an accelerator that has more work than they have or foresee.
    fn price(&self, way: &Way) -> f64 {
        let (wait_ns, work_ns) = match self.is_quiet {
            true => (way.end_ns, self.cpu_ns),
            false => (way.backlog_ns, self.cpu_ns + self.prospect_ns),
        };
        let idle_ns = (wait_ns * self.cpus as f64 - work_ns).max(0.0);
        way.cpu_ns + idle_ns / way.count as f64
    }
}

/// The least CPU time for the rest of a task's chain, by where the task leaves its output.
struct Onward {
    from_home: f64,
    from_dma: f64,
}

fn onward(task: &Ready, batch: usize) -> Onward {
    let Some(next) = &task.next else {
        return Onward { from_home: 0.0, from_dma: task.return_ns };
    };
    let (on_cpu, offloaded) = to_the_end(next, batch);
    Onward {
        from_home: on_cpu.min(task.to_job_ns + offloaded),
        from_dma: offloaded.min(task.from_job_ns + on_cpu),
    }
}

/// The least CPU time for a task and the rest of its chain, if it runs on a CPU and if it does not.
fn to_the_end(task: &Ready, batch: usize) -> (f64, f64) {
    let Onward { from_home, from_dma } = onward(task, batch);
    let offloads = task.offloads.iter().flatten().map(|offload| driving(offload, batch));
    (task.cpu_ns + from_home, offloads.fold(f64::INFINITY, f64::min) + from_dma)
}

fn cheapest(tasks: &Ready) -> f64 {
    let (on_cpu, offloaded) = to_the_end(tasks, tasks.count);
    on_cpu.min(offloaded)
}

/// A task's CPU time on its way through an accelerator, which leaves its output in DMA memory.
fn driving(offload: &Offload, batch: usize) -> f64 {
    offload.cpu_ns(batch.min(offload.batch)) - offload.download_ns
}
