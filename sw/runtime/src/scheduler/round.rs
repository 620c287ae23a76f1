//! One call of the policy. It begins and ends apart, since in virtual time it takes a while.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Due, FULL_ROUND, Scheduler};
use crate::Error;
use crate::placement::Booking;
use crate::policy::{Assignment, Ready, Target};
use crate::task::{Pending, Receipt};

impl Scheduler<'_> {
    /// Whether a round should begin. While the CPUs have small tasks to do, tasks that can wait gather.
    pub fn wants_round(&self) -> bool {
        let is_small = |task: &Pending| self.estimator.is_small(task.receipt.booking.cpu_ns as f64);
        self.placed.is_empty()
            && !self.ready.is_empty()
            && (self.pressing
                || self.ready.len() >= FULL_ROUND
                || self.shared.front().is_none_or(|next| !is_small(next)))
    }

    /// Asks the policy about the ready tasks, and returns the modelled cost of that.
    pub fn begin_round(&mut self, now: u64) -> u64 {
        self.placement.advance_to(now);
        self.placement.foresee((self.graph.flops as f64 * self.estimator.costs.flop) as u64);
        self.pressing = false;
        let mut spans = self.group();
        let estimate = |span: &Range<usize>| Ready {
            count: span.len(),
            ..self.estimator.estimate(&self.ready[span.start], &self.graph)
        };
        let groups: Vec<_> = spans.iter().map(estimate).collect();
        let assignments = self.policy.assign(&groups, self.placement);
        let weighed = |assignment: &Assignment| {
            let able =
                groups.get(assignment.group).map(|group| group.costs(&self.placement).count());
            self.policy.choices_per_assignment(able.unwrap_or(0))
        };
        let choices: usize = assignments.iter().map(weighed).sum();

        let mut tasks: Vec<_> = self.ready.drain(..).map(Some).collect();
        for assignment @ Assignment { group, count, target, .. } in assignments {
            let Some((booking, cost, batch)) =
                groups.get(group).and_then(|group| self.price(group, assignment))
            else {
                continue;
            };
            for mut task in spans[group].by_ref().take(count).filter_map(|task| tasks[task].take())
            {
                if let Target::Unit(unit) = target {
                    self.placement.book(unit, cost);
                }
                self.placement.add(booking);
                (task.receipt.booking, task.receipt.batch) = (booking, batch);
                self.placed.push((Some(target), task));
            }
        }
        self.placed.extend(tasks.into_iter().flatten().map(|left_out| (None, left_out)));

        self.estimator.forget_a_little();
        let costs = &self.estimator.costs;
        let queueing = self.placed.len() as f64 * costs.round_task;
        (costs.round + queueing + choices as f64 * costs.round_choice) as u64
    }

    /// Puts the round's tasks on their queues.
    pub fn end_round(&mut self, span_ns: Range<u64>) {
        let mut placed = std::mem::take(&mut self.placed);
        self.books.round(placed.len(), span_ns.clone());
        for (target, mut task) in placed.drain(..) {
            task.receipt.placed_ns = span_ns.end;
            if self.policy.is_adaptive() {
                task.receipt.due = self.due(&task);
            }
            match target {
                Some(Target::Unit(unit)) => enqueue(&mut self.queues[unit], task),
                Some(Target::AnyCpu) => self.shared.push(task),
                None => self.settle(task, Err(Error::Unplaced(self.policy.name()))),
            }
        }
        self.placed = placed;
    }

    fn due(&mut self, task: &Pending) -> Due {
        let Receipt { submitted_ns, booking: Booking { cpu_ns, unit_ns, .. }, .. } = task.receipt;
        let after_ns = self.graph.path_after(task, |task| self.estimator.latency_ns(task));
        let path_ns = after_ns.saturating_add(cpu_ns).saturating_add(unit_ns);
        let is_small = self.estimator.is_small(cpu_ns as f64);
        let (is_job, is_last_call) = (unit_ns > 0, after_ns == 0 && task.work.routine().is_some());
        // An accelerator that is fed works beside the CPUs. A small task delays little, and a job may
        // be waiting for it, or an application that will then submit more.
        let path_ns = match is_small {
            true if is_job || is_last_call => u64::MAX,
            false if !is_job => path_ns,
            _ => path_ns.saturating_mul(2),
        };
        Due::new(submitted_ns, path_ns)
    }

    /// Cuts the ready tasks into runs of one cost class.
    fn group(&mut self) -> Vec<Range<usize>> {
        if let [_] = self.ready[..] {
            return Vec::from_iter(Some(0..1));
        }
        let mut ranks = FxHashMap::default();
        let rank = |task| {
            let unseen = ranks.len();
            *ranks.entry(self.estimator.class(task, &self.graph)).or_insert(unseen)
        };
        let mut classes: Vec<_> = self.ready.iter().map(rank).collect();
        if !self.policy.needs_arrival_order() && !classes.is_sorted() {
            let mut ranked: Vec<_> = classes.into_iter().zip(self.ready.drain(..)).collect();
            ranked.sort_by_key(|(class, _)| *class);
            (classes, self.ready) = ranked.into_iter().unzip();
        }
        let mut end = 0;
        let span = |run: &[usize]| {
            end += run.len();
            end - run.len()..end
        };
        classes.chunk_by(PartialEq::eq).map(span).collect()
    }

    /// What each task of an assignment adds to the backlogs, its cost, and the most tasks in its
    /// job, if its target can run it.
    pub(super) fn price(
        &self,
        group: &Ready,
        assignment: Assignment,
    ) -> Option<(Booking, u64, usize)> {
        let Assignment { target, count, batch, .. } = assignment;
        match target {
            Target::Unit(unit) if unit >= self.cpus() => {
                let offload = group.offloads.get(unit - self.cpus())?.as_ref()?;
                let batch = batch.min(offload.batch);
                let merged = count.min(batch).max(1);
                let (cpu_ns, unit_ns) =
                    (offload.cpu_ns(merged) as u64, offload.unit_ns(merged) as u64);
                Some((Booking { cpu_ns, unit, unit_ns }, group.cost(unit, &self.placement)?, batch))
            }
            _ => {
                let cpu_ns = group.cpu_ns as u64;
                Some((Booking { cpu_ns, ..Booking::default() }, cpu_ns, 1))
            }
        }
    }
}

fn enqueue(queue: &mut VecDeque<Pending>, task: Pending) {
    let due = task.receipt.due;
    match queue.back().is_some_and(|last| last.receipt.due > due) {
        true => queue.insert(queue.partition_point(|other| other.receipt.due <= due), task),
        false => queue.push_back(task),
    }
}
