//! How a policy learns as a run goes.

use super::{Consumer, Ready};

/// What a policy remembers of one run.
pub trait History: Send {
    /// Hears of something that has happened.
    fn observe(&mut self, observation: Observation);

    /// Improves the estimates for a group, before the policy sees it.
    fn correct(&self, tasks: &mut Ready);
}

/// Something to learn from. Work goes by its [`Ready::fingerprint`].
#[derive(Clone, Copy, Debug)]
pub enum Observation {
    /// A round was held.
    Round,
    /// A CPU ran a task of that work.
    Task(u64, Timing),
    /// A CPU copied and synced a job's operands, and started it.
    Launch(Timing),
    /// That accelerator finished a job.
    Success(usize),
    /// A job failed on that accelerator, after that many nanoseconds.
    Failure(usize, u64),
    /// The result of that work was given to a consumer.
    Consumed(u64, Consumer),
}

/// How long something took.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// By the cost model.
    pub expected_ns: u64,
    /// By the platform's clock.
    pub actual_ns: u64,
}
