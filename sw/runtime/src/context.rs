//! An application's way to the runtime.

use std::cell::Cell;
use std::iter;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::array::{Array, Element};
use crate::error::Error;
use crate::policy::FULL_ROUND;
use crate::store::{RunId, Store};
use crate::task::{App, Claim, RawTask, Task};

/// A platform, as one application's thread sees it.
pub(crate) trait Dispatch {
    /// Takes tasks. If the caller `will_wait` for the one task at once, its thread may do the work.
    fn submit(&self, tasks: &mut dyn Iterator<Item = Box<RawTask>>, will_wait: bool);

    /// The number of CPU workers.
    fn cpus(&self) -> usize;

    /// Hears that the application cannot go on until this output of its own is settled.
    fn block_on(&self, _output: &Arc<Store>) {}

    /// Whether reading `array` takes no waiting and no copy.
    fn has_at_hand(&self, array: &Store) -> bool {
        array.is_on_host() && array.outcome().is_some()
    }
}

/// Takes one application's tasks.
pub struct Context<'a> {
    run: RunId,
    app: Arc<App>,
    submitted: Cell<u64>,
    dispatch: &'a dyn Dispatch,
}

/// The claim on a submitted task's result. If it is dropped, the task still runs.
///
/// A handle on an [`Array`] can be another task's input at once. That task then waits for this one,
/// and fails if it does.
#[must_use = "only `wait` tells whether the task succeeded"]
pub struct Handle<'a, T> {
    output: Arc<Store>,
    claim: Claim<T>,
    context: &'a Context<'a>,
}

impl<'a> Context<'a> {
    /// Runs an application's `body` on this thread.
    pub(crate) fn enter<R>(
        run: RunId,
        app: Arc<App>,
        dispatch: &'a dyn Dispatch,
        body: impl FnOnce(&Context) -> R,
    ) -> Result<R, Error> {
        let context = Self { run, app, submitted: Cell::new(0), dispatch };
        catch_unwind(AssertUnwindSafe(|| body(&context))).map_err(Error::from_panic)
    }

    /// The number of CPU workers, which are the first units.
    pub fn cpus(&self) -> usize {
        self.dispatch.cpus()
    }

    /// Starts a task and returns at once.
    pub fn submit<T>(&self, task: Task<T>) -> Handle<'_, T> {
        let (raw, handle) = self.split(task);
        self.start(iter::once(raw), false);
        handle
    }

    /// Runs a task and waits for its result.
    pub fn call<T>(&self, task: Task<T>) -> Result<T, Error> {
        let (raw, handle) = self.split(task);
        self.start(iter::once(raw), true);
        handle.wait()
    }

    /// Starts tasks, which the policy sees together, some thousands at a time.
    pub fn submit_all<T>(&self, tasks: impl IntoIterator<Item = Task<T>>) -> Vec<Handle<'_, T>> {
        let mut tasks = tasks.into_iter().peekable();
        let (mut round, mut handles) = (Vec::new(), Vec::with_capacity(tasks.size_hint().0));
        while tasks.peek().is_some() {
            for (task, handle) in tasks.by_ref().take(FULL_ROUND).map(|task| self.split(task)) {
                round.push(task);
                handles.push(handle);
            }
            self.start(round.drain(..), false);
        }
        handles
    }

    /// Runs tasks, and waits for their results or for the first in order that fails.
    pub fn call_all<T>(&self, tasks: impl IntoIterator<Item = Task<T>>) -> Result<Vec<T>, Error> {
        self.submit_all(tasks).into_iter().map(Handle::wait).collect()
    }

    /// The contents of `array`, once it has been made and is in ordinary memory.
    pub fn read<'r, T: Element>(&self, array: &'r Array<T>) -> Result<&'r [T], Error> {
        self.fetch(&array.store)?;
        Ok(bytemuck::cast_slice(array.store.contents().ok_or(Error::Stopped)?))
    }

    pub(crate) fn fetch(&self, array: &Arc<Store>) -> Result<(), Error> {
        if self.dispatch.has_at_hand(array) {
            return array.wait();
        }
        self.call(Task { raw: RawTask::fetch(array), claim: Claim::Known(()) })
    }

    pub(crate) fn start(&self, tasks: impl Iterator<Item = Box<RawTask>>, will_wait: bool) {
        let sign = |mut task: Box<RawTask>| {
            let counts = u64::from(!task.is_fetch());
            task.app = Some(Arc::clone(&self.app));
            task.number = self.submitted.replace(self.submitted.get() + counts);
            task.output.maker.get_or_init(|| self.run);
            // A task with unsuitable inputs has failed already.
            task.output.outcome().is_none().then_some(task)
        };
        self.dispatch.submit(&mut tasks.filter_map(sign), will_wait);
    }

    pub(crate) fn wait_for(&self, output: &Arc<Store>) -> Result<(), Error> {
        self.dispatch.block_on(output);
        output.wait()
    }

    fn split<T>(&self, Task { raw, claim }: Task<T>) -> (Box<RawTask>, Handle<'_, T>) {
        let output = Arc::clone(&raw.output);
        (raw, Handle { output, claim, context: self })
    }
}

impl<T> Handle<'_, T> {
    /// Waits for the task to end.
    pub fn wait(self) -> Result<T, Error> {
        self.context.wait_for(&self.output)?;
        match self.claim {
            Claim::Known(result) => Ok(result),
            Claim::Sent(result) => result.try_recv().map_err(|_| Error::Stopped),
        }
    }
}

impl<T: Element> Handle<'_, Array<T>> {
    /// The result, whether or not it has been made yet.
    pub fn output(&self) -> Array<T> {
        Array::of(Arc::clone(&self.output))
    }
}

impl<T: Element> From<Handle<'_, Self>> for Array<T> {
    fn from(handle: Handle<Self>) -> Self {
        handle.output()
    }
}
