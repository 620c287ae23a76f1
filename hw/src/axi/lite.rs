//! AXI4-Lite, as five streams.

#![expect(missing_docs, reason = "the AXI specification defines these channels")]

use ferrogate_hdl::prelude::*;

use crate::stream::{Receiver, Sender};

/// A byte offset in one unit's page of registers.
pub type LiteAddress = U<12>;

/// 0 is OKAY, 2 is SLVERR and 3 is DECERR.
pub type Response = U<2>;

bundle! {
    /// The payload of the W channel.
    pub struct LiteWrite { pub data: U<32>, pub strobes: U<4> }
}

bundle! {
    /// The payload of the R channel.
    pub struct LiteRead { pub data: U<32>, pub response: Response }
}

/// The end that starts accesses.
#[derive(LogicInterface, Default)]
#[join = "LiteSlave"]
pub struct LiteMaster {
    pub aw: Sender<LiteAddress>,
    pub w: Sender<LiteWrite>,
    pub b: Receiver<Response>,
    pub ar: Sender<LiteAddress>,
    pub r: Receiver<LiteRead>,
}

/// The end that answers them.
#[derive(LogicInterface, Default)]
pub struct LiteSlave {
    pub aw: Receiver<LiteAddress>,
    pub w: Receiver<LiteWrite>,
    pub b: Sender<Response>,
    pub ar: Receiver<LiteAddress>,
    pub r: Sender<LiteRead>,
}
