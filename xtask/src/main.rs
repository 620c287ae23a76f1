//! Project tasks: the `ferrogate` command, and those that need the repository or outside tools.

mod bench;
mod board;
mod budgets;
mod cache;
mod synth;
mod tools;
mod verify;
mod verilator;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
enum Task {
    #[command(flatten)]
    Product(ferrogate::Command),
    Synth(synth::Synth),
    Bench(bench::Bench),
    Verify(verify::Verify),
    Bitstream(board::vivado::Bitstream),
    Board(board::Board),
}

fn main() -> ExitCode {
    ferrogate::main("cargo xtask", |task| match task {
        Task::Product(command) => command.execute(),
        Task::Synth(synth) => synth.execute(),
        Task::Bench(bench) => bench.execute(),
        Task::Verify(verify) => verify.execute(),
        Task::Bitstream(bitstream) => bitstream.execute(),
        Task::Board(board) => board.execute(),
    })
}
