//! The applications that a daemon loads find the functions of `dash.h` in the daemon's own program.

fn main() {
    println!("cargo::rerun-if-env-changed=CARGO_CFG_TARGET_ARCH");
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "arm") {
        // Zig links for the board. It can only export every symbol, which makes a program large.
        for daemon in ["ferrogate", "cedr"] {
            println!("cargo::rustc-link-arg-bin={daemon}=-rdynamic");
        }
    } else {
        for names in ["DASH_*", "dash_*"] {
            println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={names}");
        }
    }
}
