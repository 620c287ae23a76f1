//! `ferrogate daemon`, as CEDR spells it.

fn main() -> std::process::ExitCode {
    ferrogate::cedr::cedr()
}
