//! A runtime that does the tasks of a [`Service`].

use std::sync::Arc;

use super::Service;
use crate::platform::{Machine, wall_clock};
use crate::{Context, Error, Event, Launch, Runtime};

/// To the scheduler, all that is served is one application.
const NAME: &str = "service";

impl Runtime<'_> {
    /// Does what `service` is given until that is closed. Its clock must be virtual exactly if the
    /// platform's is. The observer hears of each task under its label, and of no application.
    pub fn serve(self, service: &Arc<Service>) -> Result<(), Error> {
        let Self { platform, cpus, policy, costs, seed, observer } = self;
        let (is_virtual, began_ns) = (platform.is_virtual(), service.now());
        let mut unobserved = |_: Event| {};
        let observer = observer.unwrap_or(&mut unobserved);
        let relay = &mut |event: Event| match event.later_by(began_ns) {
            Event::Task(record) => service.announce(record, observer),
            Event::App(_) => {}
            other => observer(other),
        };
        let forward = |context: &Context| {
            while let Some(agenda) = service.agenda(false) {
                context.start(agenda.tasks.into_iter(), false);
            }
        };
        let runtime = Runtime { platform, cpus, policy, costs, seed, observer: Some(relay) };
        runtime.assemble(vec![(NAME, 0)], |scheduler, device| match device {
            Some(device) if is_virtual => advance(Machine::new(scheduler, device), service),
            device => {
                wall_clock::run(scheduler, device, vec![(0, Launch::new(NAME, forward))]).map(drop)
            }
        })
    }
}

fn advance(mut machine: Machine, service: &Arc<Service>) -> Result<(), Error> {
    let mut is_busy = false;
    while let Some(agenda) = service.agenda(is_busy) {
        let (run, now) = (machine.scheduler.run(), machine.now());
        for task in agenda.tasks {
            task.output.0.maker.get_or_init(|| run);
            machine.scheduler.admit(task, now);
        }
        is_busy = machine.advance(agenda.alarm)?;
        service.advance_to(machine.now());
    }
    // Jobs that have started still end before their memory is freed.
    machine.scheduler.abandon();
    while machine.advance(None)? {}
    machine.close().map(drop)
}
