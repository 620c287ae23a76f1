//! Runs an application whose tasks a [`Host`] places.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Catalogue, Outline};
use crate::context::Dispatch;
use crate::scheduler::Graph;
use crate::store::RunId;
use crate::task::{Pending, Work};
use crate::{Context, Error};

/// A task whose inputs exist. It is either [run](Self::run), or given its output, and dropping it
/// tells whoever waits.
pub trait Call: Send {
    /// Its name in traces.
    fn name(&self) -> &'static str;

    /// What it is, apart from its data.
    fn outline(&self, catalogue: &Catalogue) -> Outline;

    /// Does the work on this thread.
    fn run(&mut self);

    /// The inputs of its routine. Only an [`Outline::Routine`] is asked.
    fn inputs(&self) -> Vec<Vec<u32>> {
        Vec::new()
    }

    /// Takes that routine's output.
    fn accept(&mut self, _output: Vec<u32>) {}
}

/// Has calls done, on CPUs or elsewhere.
pub trait Host: Sync {
    /// The number of CPU workers.
    fn cpus(&self) -> usize;

    /// Returns once it is done.
    fn call(&'static self, call: &mut dyn Call);

    /// Returns at once.
    fn submit(&'static self, call: Box<dyn Call>);
}

/// Runs `app` on this thread. Tasks that it did not wait for may still be with `host` afterwards.
pub fn run_on<R>(host: &'static dyn Host, app: impl FnOnce(&Context) -> R) -> Result<R, Error> {
    let run = RunId::new();
    let link = Link { host, graph: Arc::new(Graph::new(run).into()) };
    catch_unwind(AssertUnwindSafe(|| app(&Context::new(run, 0, &link)))).map_err(Error::from_panic)
}

#[derive(Clone)]
struct Link {
    host: &'static dyn Host,
    graph: Arc<Mutex<Graph>>,
}

impl Link {
    fn graph(&self) -> MutexGuard<'_, Graph> {
        self.graph.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves on tasks whose inputs are settled, and those that this in turn frees.
    fn release(&self, mut tasks: Vec<Pending>, will_wait: bool) {
        while let Some(task) = tasks.pop() {
            let outcome = task.inherited_error().map_or(Ok(()), Err);
            if outcome.is_err() || matches!(task.work, Work::Fetch) {
                tasks.extend(self.settle(&task, outcome));
                continue;
            }
            let mut call = Released { task, outcome: Err(Error::Stopped), link: self.clone() };
            match will_wait {
                true => self.host.call(&mut call),
                false => self.host.submit(Box::new(call)),
            }
        }
    }

    /// Gives the tasks that waited for nothing else, the first of them last.
    fn settle(&self, task: &Pending, outcome: Result<(), Error>) -> Vec<Pending> {
        let mut graph = self.graph();
        let mut followers = graph.followers_of(&task.output.0);
        task.output.settle(outcome);
        followers.reverse();
        followers
    }
}

impl Dispatch for Link {
    fn cpus(&self) -> usize {
        self.host.cpus()
    }

    fn submit(&self, tasks: &mut dyn Iterator<Item = Pending>, will_wait: bool) {
        for task in tasks {
            let checked = self.graph().check(&task);
            let ready = match checked {
                Ok(()) => self.graph().admit(task).into_iter().collect(),
                Err(error) => self.settle(&task, Err(error)),
            };
            self.release(ready, will_wait);
        }
    }
}

struct Released {
    task: Pending,
    outcome: Result<(), Error>,
    link: Link,
}

impl Call for Released {
    fn name(&self) -> &'static str {
        self.task.work.name()
    }

    fn outline(&self, catalogue: &Catalogue) -> Outline {
        match &self.task.work {
            Work::Routine(routine) => {
                let inputs = self.task.inputs.iter().map(|input| input.words).collect();
                catalogue.outline_any(&**routine, inputs, self.task.output.0.words)
            }
            Work::Stage { flops, .. } => Outline::Stage { flops: *flops },
            Work::Fetch => Outline::Stage { flops: 0 },
        }
    }

    fn run(&mut self) {
        self.outcome = self.task.run_on_cpu();
    }

    fn inputs(&self) -> Vec<Vec<u32>> {
        self.task.inputs.iter().filter_map(|input| input.contents()).map(Vec::from).collect()
    }

    fn accept(&mut self, output: Vec<u32>) {
        self.task.output.0.fill(output);
        self.task.output.0.come_home();
        self.outcome = Ok(());
    }
}

impl Drop for Released {
    fn drop(&mut self) {
        self.link.release(self.link.settle(&self.task, self.outcome.clone()), false);
    }
}
