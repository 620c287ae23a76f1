//! Jobs, DMA buffers and errors over one bus trait.
