//! Holds docs/new-policy.md to this crate.

use std::process::Command;

use serde_json::Value;

const MANUAL: &str = include_str!("../../../docs/new-policy.md");

#[test]
fn the_manual_shows_the_source_whole() {
    assert!(MANUAL.contains(include_str!("../src/main.rs")));
}

#[test]
fn the_manuals_command_gives_every_transform_to_an_accelerator() {
    let arguments = MANUAL.lines().find_map(|line| line.strip_prefix("cargo run --release -- "));
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_policy"));
    command.args(arguments.unwrap().split(' ')).arg("--json").current_dir(&folder);
    let json: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    assert!(json["passed"] == true && json["scheduler"] == "offload", "{json}");
    // Each of the ten radars has three transforms.
    let tasks = |unit: &str| json["tasks_per_unit"][unit].as_u64().unwrap();
    assert_eq!(tasks("fft1") + tasks("fft2"), 30);
}
