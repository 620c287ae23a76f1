//! The `ferrogate` command.

fn main() -> std::process::ExitCode {
    ferrogate::main("ferrogate", ferrogate::Command::execute)
}
