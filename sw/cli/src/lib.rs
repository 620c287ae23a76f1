//! Rust-to-FPGA toolkit for the ZedBoard.
