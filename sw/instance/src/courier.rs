//! Takes calls to the daemon, and brings their outputs back.

use std::io::BufReader;
use std::sync::Mutex;

use ferrogate_runtime::remote::{Call, Outline};
use rustc_hash::FxHashMap;

use crate::seat::cut_off;
use crate::wire::{self, Reply, Said, Words};
use crate::{Seat, lock};

/// Is given a call's output, or none if the call is to run here after all.
type Recipient = Box<dyn FnOnce(Option<Words>) + Send>;

#[derive(Default)]
pub(crate) struct Courier {
    away: Mutex<FxHashMap<u64, Recipient>>,
}

impl Courier {
    /// The message that has the daemon do `call`.
    pub fn parcel(
        seat: &Seat,
        call: &dyn Call,
        number: u64,
        placed: Option<(usize, usize)>,
    ) -> Said {
        let outline = call.outline(&seat.setup.catalogue);
        let inputs = match outline {
            Outline::Routine { .. } => call.inputs(),
            Outline::Stage { .. } => Vec::new(),
        };
        let inputs = inputs.into_iter().map(Words).collect();
        Said::Task { number, name: call.name().into(), outline, inputs, placed }
    }

    /// Ends a call with what came back for it.
    pub fn unpack(call: &mut dyn Call, output: Option<Words>) {
        match output {
            Some(Words(output)) => call.accept(output),
            None => call.run(),
        }
    }

    /// Says who takes the reply to a task, before that is sent.
    pub fn expect(&self, number: u64, recipient: impl FnOnce(Option<Words>) + Send + 'static) {
        lock(&self.away).insert(number, Box::new(recipient));
    }

    /// How many tasks are with the daemon.
    pub fn away(&self) -> usize {
        lock(&self.away).len()
    }

    /// Hands out replies for ever, and calls `caught_up` whenever no more have come.
    pub fn deliver(&self, seat: &Seat, caught_up: impl Fn()) -> ! {
        let mut replies = BufReader::with_capacity(1 << 16, &seat.socket);
        loop {
            let Reply { number, output } =
                wire::receive(&mut replies).unwrap_or_else(|cause| cut_off(&cause));
            let recipient = lock(&self.away).remove(&number);
            if let Some(recipient) = recipient {
                recipient(output);
            }
            if replies.buffer().is_empty() {
                caught_up();
            }
        }
    }
}
