//! Jobs, DMA buffers and errors over one bus trait.

mod bus;

pub use bus::{Bus, BusError, CACHE_LINE, Lines};
