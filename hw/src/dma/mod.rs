//! DMA engines: a datapath names regions of memory, and gets or gives their contents as beats.

use ferrogate_hdl::prelude::*;

bundle! {
    /// Rows of memory, to be read or written in order. Taking a region costs no idle cycle.
    ///
    /// On a datapath's side every row starts a fresh [`Beat`], wherever it lies in memory. A row
    /// with an odd number of words ends in a half beat: a load zeroes the upper half, and a store
    /// ignores it.
    pub struct Region {
        /// Byte address of the first row, a multiple of 4.
        pub address: U<32>,
        /// Bytes from one row to the next, a multiple of 4. Zero repeats the row.
        pub stride: U<32>,
        /// 32-bit words in a row, at least 1.
        pub words: U<30>,
        /// Number of rows, at least 1.
        pub rows: U<32>,
    }
}

/// Two 32-bit words, the one at the lower address in the lower half.
pub type Beat = U<64>;
