//! The part of AXI that passes between a DMA engine and its port.
//!
//! An engine asks to read only what it has room for, so answers need no `ready`, and asks to
//! write only what it already holds. A stalled datapath therefore never holds up a shared port.

#![expect(missing_docs, reason = "rust-hdl derives `join` without documentation")]

use ferrogate_hdl::prelude::*;

use crate::stream::{Receiver, Sender};

bundle! {
    /// Consecutive 64-bit beats within one 4 KiB page.
    pub struct Burst {
        /// The first beat's byte address, divided by 8.
        pub start: U<29>,
        /// The number of beats, less one.
        pub more: U<4>,
    }
}

bundle! {
    /// One beat of a read, if `valid`.
    pub struct Answer { pub valid: bool, pub data: U<64>, pub last: bool, pub error: bool }
}

bundle! {
    /// One beat of a write, and which of its two words to store.
    pub struct WriteBeat {
        pub data: U<64>,
        pub store_low: bool,
        pub store_high: bool,
        pub last: bool,
    }
}

bundle! {
    /// The end of a write burst, if `valid`.
    pub struct WriteResponse { pub valid: bool, pub error: bool }
}

/// A reader's end. Answers come in the order of the requests.
#[derive(LogicInterface, Default)]
#[join = "ReadSlave"]
pub struct ReadMaster {
    pub requests: Sender<Burst>,
    pub answer: Signal<In, Answer>,
}

/// A port's end of a reader.
#[derive(LogicInterface, Default)]
pub struct ReadSlave {
    pub requests: Receiver<Burst>,
    pub answer: Signal<Out, Answer>,
}

/// A writer's end. A burst's beats are taken only after its request.
#[derive(LogicInterface, Default)]
#[join = "WriteSlave"]
pub struct WriteMaster {
    pub requests: Sender<Burst>,
    pub beats: Sender<WriteBeat>,
    pub response: Signal<In, WriteResponse>,
}

/// A port's end of a writer.
#[derive(LogicInterface, Default)]
pub struct WriteSlave {
    pub requests: Receiver<Burst>,
    pub beats: Receiver<WriteBeat>,
    pub response: Signal<Out, WriteResponse>,
}
