//! `ferrogate submit`, as CEDR spells it.

fn main() -> std::process::ExitCode {
    ferrogate::cedr::sub_dag()
}
