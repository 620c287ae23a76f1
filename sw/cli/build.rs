//! The applications that a daemon loads find the functions of `dash.h` in the daemon's own program.

fn main() {
    // Nothing that it says depends on a file.
    println!("cargo::rerun-if-env-changed=TARGET");
    println!(
        "cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=DASH_*,--export-dynamic-symbol=dash_*"
    );
}
