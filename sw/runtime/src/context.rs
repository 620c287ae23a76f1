//! An application's way to the runtime.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::mpsc::{Receiver, sync_channel};

use crate::scheduler::{Pending, Receipt};
use crate::task::AnyOutput;
use crate::{Error, Task};

/// A platform, as one application's thread sees it.
pub(crate) trait Dispatch {
    /// Takes a task. If the caller `will_wait` for it at once, its thread may do the work.
    fn submit(&self, pending: Pending, will_wait: bool);

    /// Hears that the application cannot go on until this task of its own has ended.
    fn block_on(&self, _task: u64) {}
}

/// Takes one application's tasks.
pub struct Context<'a> {
    app: usize,
    submitted: Cell<u64>,
    dispatch: &'a dyn Dispatch,
}

/// The claim on a submitted task's result. If it is dropped, the task still runs.
#[must_use = "only `wait` gives the result"]
pub struct Handle<'a, T> {
    task: u64,
    reply: Receiver<Result<AnyOutput, Error>>,
    dispatch: &'a dyn Dispatch,
    output: PhantomData<T>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(app: usize, dispatch: &'a dyn Dispatch) -> Self {
        Self { app, submitted: Cell::new(0), dispatch }
    }

    /// Starts a task and returns at once.
    pub fn submit<T: Task>(&self, task: T) -> Handle<'a, T::Output> {
        self.start(task, false)
    }

    /// Runs a task and waits for its result.
    pub fn call<T: Task>(&self, task: T) -> Result<T::Output, Error> {
        self.start(task, true).wait()
    }

    fn start<T: Task>(&self, task: T, will_wait: bool) -> Handle<'a, T::Output> {
        let (sender, reply) = sync_channel(1);
        let number = self.submitted.replace(self.submitted.get() + 1);
        let receipt = Receipt::new(self.app, number, task.name(), sender);
        match task.check() {
            Ok(()) => self.dispatch.submit(Pending { task: Box::new(task), receipt }, will_wait),
            Err(message) => receipt.deliver(Err(Error::Invalid(message))),
        }
        Handle { task: number, reply, dispatch: self.dispatch, output: PhantomData }
    }
}

impl<T: 'static> Handle<'_, T> {
    /// Waits for the task to end.
    pub fn wait(self) -> Result<T, Error> {
        let reply = self.reply.try_recv().or_else(|_| {
            self.dispatch.block_on(self.task);
            self.reply.recv()
        });
        let output = reply.map_err(|_| Error::Stopped)??;
        Ok(*output.downcast().expect("a task gives its own type of output"))
    }
}
