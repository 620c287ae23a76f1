//! Takes calls to the daemon, and brings their outputs back.

use std::io::BufReader;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use ferrogate_runtime::remote::{Call, Outline};
use rustc_hash::FxHashMap;

use crate::seat::cut_off;
use crate::wire::{self, Reply, Said, Words};
use crate::{Seat, lock};

/// The most weight that is with the daemon at once. Other tasks wait in this process, where they
/// take no memory and end with it.
const WINDOW: usize = 256;
/// A task weighs one, and one more for each of these in its inputs. So the window is 32 MiB too.
const WORDS_PER_WEIGHT: usize = 32 << 10;

/// Is given a call's output, or none if the call is to run here after all.
type Recipient = Box<dyn FnOnce(Option<Words>) + Send>;

/// A call, with copies of its inputs.
pub(crate) struct Parcel {
    name: &'static str,
    outline: Outline,
    inputs: Vec<Words>,
}

impl Parcel {
    pub fn of(call: &dyn Call, seat: &Seat) -> Self {
        let outline = call.outline(&seat.setup.catalogue);
        let inputs = match outline {
            Outline::Routine { .. } => call.inputs().into_iter().map(Words).collect(),
            Outline::Stage { .. } => Vec::new(),
        };
        Self { name: call.name(), outline, inputs }
    }
}

fn weight(outline: &Outline) -> usize {
    match outline {
        Outline::Routine { input_words, .. } => {
            1 + input_words.iter().sum::<usize>() / WORDS_PER_WEIGHT
        }
        Outline::Stage { .. } => 1,
    }
}

#[derive(Default)]
pub(crate) struct Courier {
    /// By number, each with its weight.
    away: Mutex<FxHashMap<u64, (usize, Recipient)>>,
    load: AtomicUsize,
}

impl Courier {
    /// The message that has the daemon do a call. `recipient` gets the reply.
    pub fn post(
        &self,
        number: u64,
        placed: Option<(usize, usize)>,
        parcel: Parcel,
        recipient: impl FnOnce(Option<Words>) + Send + 'static,
    ) -> Said {
        let Parcel { name, outline, inputs } = parcel;
        self.load.fetch_add(weight(&outline), Relaxed);
        lock(&self.away).insert(number, (weight(&outline), Box::new(recipient)));
        Said::Task { number, name: name.into(), outline, inputs, placed }
    }

    /// Ends a call with what came back for it.
    pub fn unpack(call: &mut dyn Call, output: Option<Words>) {
        match output {
            Some(Words(output)) => call.accept(output),
            None => call.run(),
        }
    }

    /// Whether any task is with the daemon.
    pub fn is_awaiting(&self) -> bool {
        self.load.load(Relaxed) > 0
    }

    /// How many of these calls the daemon has room for, were they all to go to it.
    pub fn room_for<'c>(&self, seat: &Seat, calls: impl Iterator<Item = &'c dyn Call>) -> usize {
        let mut load = self.load.load(Relaxed);
        let fits = |call: &&dyn Call| {
            let before = load;
            load += if seat.can_send() { weight(&call.outline(&seat.setup.catalogue)) } else { 1 };
            before < WINDOW
        };
        calls.take_while(fits).count()
    }

    pub fn has_room(&self) -> bool {
        self.load.load(Relaxed) < WINDOW
    }

    /// Hands out replies for ever, and calls `caught_up` whenever no more have come.
    pub fn deliver(&self, seat: &Seat, caught_up: impl Fn()) -> ! {
        let mut replies = BufReader::with_capacity(1 << 16, &seat.socket);
        loop {
            let Reply { number, output } =
                wire::receive(&mut replies).unwrap_or_else(|cause| cut_off(&cause));
            let recipient = lock(&self.away).remove(&number);
            if let Some((weight, recipient)) = recipient {
                self.load.fetch_sub(weight, Relaxed);
                recipient(output);
            }
            if replies.buffer().is_empty() {
                caught_up();
            }
        }
    }
}
