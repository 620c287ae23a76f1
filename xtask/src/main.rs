//! Project tasks: the `ferrogate` command, and those that need the repository or outside tools.

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Subcommand)]
enum Task {
    #[command(flatten)]
    Product(ferrogate::Command),
}

fn main() -> ExitCode {
    ferrogate::main("cargo xtask", |task| match task {
        Task::Product(command) => command.execute(),
    })
}
