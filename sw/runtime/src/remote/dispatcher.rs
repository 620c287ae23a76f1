//! Gives the work of an application's process to the right executor.

use std::iter;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once};
use std::thread;
use std::time::Instant;

use ferrogate_spec::design::Design;
use ferrogate_spec::registers::DMA_MEMORY;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::catalogue::Catalogue;
use super::client::{Client, Link};
use crate::context::{Context, Dispatch};
use crate::costs::Costs;
use crate::error::Error;
use crate::executor::Estimator;
use crate::platform::{CpuLock, Pool};
use crate::policy::{FULL_ROUND, Placement, Policy, Ready, Target};
use crate::runtime::Runtime;
use crate::store::{RunId, Store};
use crate::task::{App, Body, Call, RawTask, Task, Work};
use crate::{Few, lock};

/// The most calls that are with the service at once, and about the most bytes in them. Others wait
/// in their own process, where they take no memory and end with it.
const WINDOW_CALLS: usize = 256;
const WINDOW_BYTES: usize = 64 << 20;
/// An operand is copied into a socket and out of it, as well as into DMA memory.
const COPIES: f64 = 3.0;

/// Has calls done, on CPUs or elsewhere.
pub trait Host: Sync {
    /// Returns once it is done.
    fn call(&'static self, call: Box<dyn Call>);

    /// Returns once it is queued.
    fn submit(&'static self, call: Box<dyn Call>);
}

/// The [`Host`] of an application's process. Its threads start only when they are needed.
pub struct Dispatcher {
    /// An executor for this process's own use of the CPUs. There is none in virtual time.
    local: Option<Pool<'static>>,
    local_workers: Once,
    /// The way to the service, if that has accelerators or keeps the time.
    remote: Option<Remote>,
    remote_workers: Once,
    app: Arc<App>,
    run: RunId,
    cpus: usize,
    costs: Costs,
    calls: AtomicU64,
}

struct Remote {
    client: Client,
    policy: &'static dyn Policy,
    design: &'static Design,
    /// Whether calls are worth sending, by their fingerprints.
    verdicts: Mutex<FxHashMap<u64, bool>>,
}

impl Dispatcher {
    /// `runtime` has the service's settings, no accelerators, and an observer of what runs here.
    /// `wall_clock` is its epoch and the CPUs, unless time is virtual. There must then be a `service`.
    pub fn new(
        runtime: Runtime<'static>,
        wall_clock: Option<(Instant, &'static dyn CpuLock)>,
        service: Option<(&'static Design, &'static Catalogue, &'static dyn Link)>,
    ) -> Result<&'static Self, Error> {
        let (cpus, policy, costs) = (runtime.cpus, runtime.policy, runtime.costs.clone());
        let (executor, _) = runtime.assemble()?;
        let remote = service.map(|(design, catalogue, link)| {
            let client = Client::new(link, catalogue, costs.clone());
            Remote { client, policy, design, verdicts: Mutex::default() }
        });
        Ok(Box::leak(Box::new(Self {
            run: executor.run(),
            local: wall_clock.map(|(epoch, cpus)| Pool::new(executor, None, epoch, Some(cpus))),
            local_workers: Once::new(),
            remote,
            remote_workers: Once::new(),
            app: App::local(0, ""),
            cpus,
            costs,
            calls: 0.into(),
        })))
    }

    /// Runs a Rust application on this thread. Tasks that it did not wait for may be unfinished.
    pub fn run<R>(&'static self, app: impl FnOnce(&Context) -> R) -> Result<R, Error> {
        Context::enter(self.run, Arc::clone(&self.app), &self, app)
    }

    /// Waits until every task has ended.
    pub fn drain(&self) {
        self.local.iter().for_each(Pool::drain);
        self.remote.iter().for_each(|remote| remote.client.drain());
    }

    /// The daemon tells our threads from the application's by the `dash-` in their names.
    fn spawn(&'static self, once: &Once, work: impl Fn() + Copy + Send + 'static) {
        let spawn = |_| {
            let worker = thread::Builder::new().name("dash-worker".into());
            worker.spawn(work).expect("the system gives a thread");
        };
        once.call_once(|| (0..self.cpus).for_each(spawn));
    }

    fn submit_locally(&'static self, pool: &'static Pool, tasks: Tasks, will_wait: bool) {
        if pool.submit(tasks, will_wait) {
            self.spawn(&self.local_workers, || pool.work());
        }
    }

    /// Has the tasks that were just queued go on while the application does not serve them.
    fn serve_in_background(&'static self, client: &'static Client) {
        client.flush();
        self.spawn(&self.remote_workers, || client.work());
    }

    /// Starts a call, and gives what to wait on.
    fn start(&'static self, call: Box<dyn Call>, will_wait: bool) -> Arc<Store> {
        let (name, number) = (call.name(), self.calls.fetch_add(1, Relaxed));
        let sign = |mut task: Box<RawTask>| {
            (task.app, task.number) = (Some(Arc::clone(&self.app)), number);
            task.name = SmolStr::new_static(name);
            task
        };
        if let Some(remote) = &self.remote
            && let Some(Task { raw: kernel, .. }) = call.task()
            && remote.is_worth_sending(&kernel, self.cpus, &self.costs)
        {
            let bytes = kernel.bytes();
            remote.client.wait_for_room(2 * (WINDOW_BYTES / bytes.max(1)).clamp(1, WINDOW_CALLS));
            kernel.inputs.iter().zip(call.inputs()).for_each(|(input, words)| input.fill(words));
            let (mut fetch, mut delivery) = (RawTask::fetch(&kernel.output), Delivery(Some(call)));
            fetch.body = Body::stage(move |output, _| delivery.deliver(output[0]));
            remote.client.submit(iter::once(sign(kernel)));
            return self.send(&remote.client, sign(fetch), will_wait);
        }

        let work = Work::Call { cpu_ns: call.cpu_ns(&self.costs) as u64 };
        let mut task = sign(RawTask::new(name, work, Few::new(), 0));
        task.body = Body::Call(call);
        match (&self.local, &self.remote) {
            (Some(pool), _) => {
                let output = Arc::clone(&task.output);
                self.submit_locally(pool, &mut iter::once(task), will_wait);
                output
            }
            (None, remote) => {
                let client = &remote.as_ref().expect("virtual time has a service").client;
                client.wait_for_room(WINDOW_CALLS);
                self.send(client, task, will_wait)
            }
        }
    }

    /// Gives a call's last task to the service.
    fn send(
        &'static self,
        client: &'static Client,
        task: Box<RawTask>,
        will_wait: bool,
    ) -> Arc<Store> {
        let output = Arc::clone(&task.output);
        client.submit(iter::once(task));
        if will_wait {
            client.wait_for(&output)
        } else {
            self.serve_in_background(client)
        }
        output
    }
}

type Tasks<'a> = &'a mut dyn Iterator<Item = Box<RawTask>>;

impl Remote {
    /// False if the service cannot run a call's task, or if the policy would leave even a batch of
    /// them to any CPU, once their way through the socket is counted.
    fn is_worth_sending(&self, task: &RawTask, cpus: usize, costs: &Costs) -> bool {
        let mut verdicts = lock(&self.verdicts);
        if verdicts.len() >= FULL_ROUND {
            verdicts.clear();
        }
        *verdicts.entry(task.fingerprint()).or_insert_with(|| {
            let mut costs = costs.clone();
            (costs.copy_byte, costs.cached_copy_byte) =
                (costs.copy_byte * COPIES, costs.cached_copy_byte * COPIES);
            let one = Estimator::new(costs, self.design.clone(), DMA_MEMORY.len()).estimate(task);
            let batch = Ready { count: WINDOW_CALLS, return_ns: Some(one.download_ns), ..one };
            let units = Placement::new(cpus, &self.design.units, 0);
            let is_sound = task.output.outcome().is_none() && self.client.outline(task).is_some();
            let is_able = is_sound && batch.offloads.iter().any(Option::is_some);
            is_able
                && self.policy.assign(&[batch], units).iter().any(|it| it.target != Target::AnyCpu)
        })
    }
}

/// A call whose task the service has. If that fails, the call is run here after all.
struct Delivery(Option<Box<dyn Call>>);

impl Delivery {
    fn deliver(&mut self, output: &[u8]) {
        self.0.take().iter_mut().for_each(|call| call.accept(bytemuck::cast_slice(output)));
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|call| call.run());
    }
}

impl Host for Dispatcher {
    fn call(&'static self, call: Box<dyn Call>) {
        // A call has no way to tell its program of a failure.
        let _ = self.start(call, true).wait();
    }

    fn submit(&'static self, call: Box<dyn Call>) {
        self.start(call, false);
    }
}

/// A Rust application's tasks depend on each other, so one executor has them all.
impl Dispatch for &'static Dispatcher {
    fn submit(&self, tasks: Tasks, will_wait: bool) {
        match (&self.local, &self.remote) {
            (local, Some(Remote { client, .. })) => {
                client.submit(tasks);
                // Virtual time stands still until the application waits.
                if local.is_some() && !will_wait {
                    self.serve_in_background(client);
                }
            }
            (local, None) => {
                local.iter().for_each(|pool| self.submit_locally(pool, tasks, will_wait))
            }
        }
    }

    fn cpus(&self) -> usize {
        self.cpus
    }

    fn block_on(&self, output: &Arc<Store>) {
        self.remote.iter().for_each(|remote| remote.client.wait_for(output));
    }
}
