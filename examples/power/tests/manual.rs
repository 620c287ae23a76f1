//! Holds docs/new-accelerator.md to this crate: it shows every file, and its commands work.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const MANUAL: &str = include_str!("../../../docs/new-accelerator.md");
const DESIGN: &str = include_str!("../power.toml");
const SOURCES: [&str; 4] = [
    include_str!("../src/main.rs"),
    include_str!("../src/hardware.rs"),
    include_str!("../src/software.rs"),
    include_str!("../src/app.rs"),
];

/// Runs a command that must succeed, in a fresh folder that holds the design file.
fn power(arguments: &str) -> (Value, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("power.toml"), DESIGN).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_power"));
    let output = command.args(arguments.split(' ')).arg("--json").current_dir(&folder).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    (serde_json::from_slice(&output.stdout).unwrap(), folder)
}

#[test]
fn the_manual_shows_every_file_whole() {
    for text in SOURCES.into_iter().chain([DESIGN]) {
        assert!(MANUAL.contains(text), "the manual lacks this:\n{text}");
    }
}

#[test]
fn the_manuals_commands_succeed() {
    let commands = MANUAL.lines().filter_map(|line| line.strip_prefix("cargo run --release -- "));
    assert!(commands.map(power).count() >= 4);
}

#[test]
fn odd_and_even_lengths_pass_under_hostile_memory() {
    for size in [1, 2, 3, 2999] {
        let arguments = "--design power.toml --memory hostile --check-streams";
        let (json, _) = power(&format!("sim power --size {size} {arguments}"));
        assert_eq!(json["accuracy"], "bit-exact");
    }
}

#[test]
fn the_unit_takes_tasks_in_the_time_that_its_formula_says() {
    let [simulated, modelled] = ["sim", "model"].map(|platform| {
        let arguments = "--design power.toml --instances 6 --scheduler rr";
        let (json, _) = power(&format!("run tone --platform {platform} {arguments}"));
        assert!(json["passed"] == true && json["tasks_per_unit"]["power1"].as_u64() > Some(0));
        assert_eq!(json["reruns"].as_array().unwrap().len(), 0);
        json["makespan_ns"].as_f64().unwrap()
    });
    assert!((modelled / simulated - 1.0).abs() < 0.05, "{modelled} against {simulated}");
}

#[test]
fn the_export_holds_the_unit_and_its_registers() {
    let (_, folder) = power("verilog --design power.toml --out rtl");
    let text = |name| fs::read_to_string(folder.path().join("rtl").join(name)).unwrap();
    assert!(text("ferrogate_core.v").contains("re_squared"));
    assert!(text("registers.md").contains("| 0x88 | length | Number of samples |"));
}
