//! The applications that a daemon loads find the functions of `dash.h` in the daemon's own program.

fn main() {
    // Zig links for the board, and can only export every symbol.
    let is_for_board = std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "arm");
    let chosen = "-Wl,--export-dynamic-symbol=DASH_*,--export-dynamic-symbol=dash_*";
    println!("cargo::rustc-link-arg-bins={}", if is_for_board { "-rdynamic" } else { chosen });
    println!("cargo::rerun-if-env-changed=CARGO_CFG_TARGET_ARCH");
}
