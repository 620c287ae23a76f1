//! `ferrogate stop`, as CEDR spells it.

fn main() -> std::process::ExitCode {
    ferrogate::cedr::kill_daemon()
}
