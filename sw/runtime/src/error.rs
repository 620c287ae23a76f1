//! What can go wrong.

use std::any::Any;
use std::sync::Arc;

use crate::MAX_CPUS;

/// Why a task, an application or a whole run failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A task's operands do not fit each other.
    #[error("{0}")]
    Invalid(String),
    /// A task or an application panicked. The others carry on.
    #[error("panicked: {0}")]
    Panicked(String),
    /// The policy left a task out, or gave it to a unit that cannot run it.
    #[error("policy `{0}` did not give the task to a unit that can run it")]
    Unplaced(&'static str),
    /// The run ended with an error before this task did.
    #[error("the runtime stopped before the task ended")]
    Stopped,
    /// The number of CPU workers is out of range.
    #[error("the number of CPUs must be from 1 to {MAX_CPUS}, not {0}")]
    Cpus(usize),
    /// A calibration file cannot be used.
    #[error("{0}")]
    Costs(String),
    /// The system gave no more threads.
    #[error("cannot start a thread: {0}; run fewer instances at once")]
    Thread(Arc<std::io::Error>),
    /// The bus to the accelerators failed.
    #[error(transparent)]
    Bus(Arc<ferrogate_driver::Error>),
}

impl Error {
    pub(crate) fn from_bus(error: ferrogate_driver::Error) -> Self {
        Self::Bus(error.into())
    }

    pub(crate) fn from_spawn(error: std::io::Error) -> Self {
        Self::Thread(error.into())
    }

    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let literal = payload.downcast_ref::<&str>().copied();
        let message = literal.or(payload.downcast_ref::<String>().map(String::as_str));
        Self::Panicked(message.unwrap_or("no message").to_owned())
    }
}
