//! The one thread that owns the driver when time is real. It does every upload, sync and job.

use super::workers::Workers;
use crate::Error;
use crate::offload::{Device, Offloader, Staged};
use crate::scheduler::Due;

/// A wait for an interrupt cannot be cut short, so new work is noticed only this often.
const POLL_NS: u64 = 50_000;

/// Serves the accelerators until the run is over.
pub(super) fn drive(workers: &Workers, device: &mut dyn Device) -> Result<(), Error> {
    let mut offloader = Offloader::new(device, &workers.lock().scheduler);
    loop {
        let start = workers.now();
        if let Some(mut landing) = offloader.collect()? {
            if offloader.is_awaited(&landing) {
                offloader.open(&landing)?;
            }
            let modelled_ns = offloader.take_copy_ns();
            landing
                .trip
                .add_copies(if modelled_ns > 0 { workers.now() - start } else { 0 }, modelled_ns);
            let mut state = workers.lock();
            state.scheduler.land(landing, workers.now());
            workers.hold_rounds(&mut state, workers.now());
            workers.ring(&mut state);
            continue;
        }

        let mut state = workers.lock();
        if state.is_over() {
            drop(state);
            return offloader.close();
        } else if let Some((mut task, done)) = state.unprepared.pop_front() {
            drop(state);
            offloader.prepare(&mut task)?;
            offloader.take_copy_ns();
            // Its receiver is gone only if the run has failed.
            let _ = done.send(task);
        } else if let Some((accelerator, batch)) =
            offloader.next_batch(&mut state.scheduler, Due::LAST)
        {
            drop(state);
            let start = workers.now();
            let staged = offloader.stage(accelerator, batch, start)?;
            let modelled_ns = offloader.take_copy_ns();
            match staged {
                Staged::Trip(mut trip) => {
                    trip.add_copies(
                        if modelled_ns > 0 { workers.now() - start } else { 0 },
                        modelled_ns,
                    );
                    offloader.launch(trip)?;
                }
                Staged::Refused(tasks) => {
                    let mut state = workers.lock();
                    tasks.into_iter().for_each(|task| state.scheduler.divert(task));
                    workers.ring(&mut state);
                }
            }
        } else if offloader.device.is_busy() {
            drop(state);
            offloader.device.wait(POLL_NS)?;
        } else {
            let bell = state.scheduler.cpus();
            drop(workers.sleep(state, bell));
        }
    }
}
