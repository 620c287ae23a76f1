//! Holds docs/new-accelerator.md to this crate: it shows every file, and its commands work.

use std::fs;
use std::process::Command;

use ferrogate::npy::{Array, Input, Tensor};
use serde_json::Value;
use tempfile::TempDir;

const MANUAL: &str = include_str!("../../../docs/new-accelerator.md");
const DESIGN: &str = include_str!("../power.toml");
const GRAPH: &str = include_str!("../spectrum.toml");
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
    fs::write(folder.path().join("spectrum.toml"), GRAPH).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_power"));
    let output = command.args(arguments.split(' ')).arg("--json").current_dir(&folder).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    (serde_json::from_slice(&output.stdout).unwrap(), folder)
}

#[test]
fn the_manual_shows_every_file_whole() {
    for text in SOURCES.into_iter().chain([DESIGN, GRAPH]) {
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
fn a_graph_file_names_the_kernel_on_its_unit_or_a_cpu() {
    let files = tempfile::tempdir().unwrap();
    let input = files.path().join("x.npy");
    let impulses = (0..8 * 1024).map(|at| if at % 1024 == 0 { at / 1024 } else { 0 }).collect();
    let impulses = Tensor::from(Array::<i32> { shape: vec![8, 1024], elements: impulses });
    impulses.save(&mut fs::File::create(&input).unwrap()).unwrap();
    for unit in ["power1", "cpu1"] {
        let files = format!("--input samples={} --output powers=y.npy", input.display());
        let (json, folder) = power(&format!(
            "plan spectrum.toml --design power.toml --on powers={unit} --run {files}"
        ));
        assert_eq!(json["run"]["tasks_per_unit"]["power1"], u64::from(unit == "power1"));
        let powers = Input::open(&folder.path().join("y.npy")).unwrap();
        assert_eq!(powers.shape, [8, 1024]);
        for (at, power) in powers.read::<f32>().unwrap().into_iter().enumerate() {
            assert!((power - (at / 1024).pow(2) as f32).abs() < 1e-3, "{power} at {at}");
        }
    }
}

#[test]
fn the_export_holds_the_unit_and_its_registers() {
    let (_, folder) = power("verilog --design power.toml --out rtl");
    let text = |name| fs::read_to_string(folder.path().join("rtl").join(name)).unwrap();
    assert!(text("ferrogate_core.v").contains("re_squared"));
    assert!(text("registers.md").contains("| 0x88 | length | Number of samples |"));
}
