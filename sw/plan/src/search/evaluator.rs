//! Evaluates proposals by dry runs, and penalises those that hold only under exact timing.
//!
//! Cores are not pre-empted. If a job ends just after the last free core has begun a long task, all
//! that follows the job waits for that task. A search would find the plans in which it ends just
//! before, and real hardware would break them.

use std::cell::Cell;

use crate::Error;
use crate::machine::Board;
use crate::program::Program;
use crate::schedule::{Proposal, Schedule};

/// Factors on the accelerators' clock, and on the costs of a job's submission and interrupt.
const SKEWS: [[f64; 3]; 4] = [[0.9, 1.4, 1.0], [1.1, 0.6, 1.0], [0.9, 0.6, 1.1], [1.1, 1.4, 0.9]];
/// Skewed timing may lengthen a plan by this factor before that counts against it.
const ALLOWANCE: f64 = 1.04;

pub(super) struct Evaluator<'a> {
    program: &'a Program,
    skewed: [Board; SKEWS.len()],
    /// The shortest makespan so far.
    record: Cell<f64>,
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a Program) -> Self {
        let skew = |[clock, submit, interrupt]: [f64; 3]| {
            let mut board = program.board.clone();
            board.design.clock_mhz = (f64::from(board.design.clock_mhz) * clock).round() as u32;
            board.costs.submit *= submit;
            board.costs.interrupt *= interrupt;
            board
        };
        Self { program, skewed: SKEWS.map(skew), record: f64::INFINITY.into() }
    }

    /// The dry run of `proposal`. If that would set a record, it has to hold under skewed timing
    /// too, and its makespan is that of the worst case.
    pub fn evaluate(&self, proposal: &Proposal) -> Result<Schedule, Error> {
        let mut schedule = self.program.dry_run(&self.program.board, proposal)?;
        for board in &self.skewed {
            if schedule.makespan < self.record.get() && !schedule.driving.is_empty() {
                let skewed = self.program.dry_run(board, proposal)?;
                schedule.makespan = schedule.makespan.max(skewed.makespan / ALLOWANCE);
            }
        }
        self.record.update(|record| record.min(schedule.makespan));
        Ok(schedule)
    }
}
