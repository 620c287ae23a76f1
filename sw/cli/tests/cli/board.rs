//! `load` and `doctor` on a tree of files that looks like a board.

#[path = "../../../driver/tests/linux/tree.rs"]
#[expect(dead_code, reason = "the driver's own tests use the rest")]
mod tree;

use ferrogate::designs;
use ferrogate::driver::Driver;
use ferrogate::driver::linux::LinuxBus;
use ferrogate::runtime::calibration;
use ferrogate_spec::design::Design;
use tree::{CLOCK_GATE, FIRMWARE, HP2_WRITE_CONTROL, STATE, Tree, bit_file};

use crate::*;

const PART: &str = "7z020clg484";

/// A folder whose `bundle` is ready to load, and a board that will answer as its design.
fn set_up() -> (Folder, Tree, Design) {
    let folder = Folder::new();
    let unit = "{ kernel = 'fft', max_points = 16, count = 2, ports = ['hp2', 'hp1'] }";
    folder.write("own.toml", format!("clock_mhz = 111\nunit = [{unit}]"));
    folder.succeed("verilog --design own.toml --out bundle");
    let design = designs::load(&folder.path("own.toml")).unwrap();
    folder.write("bundle/ferrogate.bit", bit_file(PART, design.hash()));
    folder.write("bundle/ferrogate.dtbo", overlay(design.hash()));
    let tree = Tree::holding(&design);
    std::os::unix::fs::symlink(tree.system.path(""), folder.path("root")).unwrap();
    (folder, tree, design)
}

fn overlay(design_hash: u32) -> Vec<u8> {
    [0xD00D_FEED, 12, design_hash].map(u32::to_be_bytes).concat()
}

fn failed_subjects(report: &Value) -> Vec<&str> {
    let failed = report["checks"].as_array().unwrap().iter().filter(|it| it["passed"] == false);
    failed.map(|check| check["subject"].as_str().unwrap()).collect()
}

#[test]
fn a_load_cures_what_doctor_finds_and_its_design_becomes_the_default() {
    let (folder, tree, _) = set_up();
    tree.poke("dev/mem", HP2_WRITE_CONTROL, 1);
    assert_eq!(failed_subjects(&folder.json("doctor", 1).0), ["device tree", "HP ports"]);

    assert_eq!(folder.succeed("load bundle")["units"], serde_json::json!(["fft1", "fft2"]));
    assert_eq!(folder.succeed("doctor")["design"], "own");
    let (_, notices) = folder.json("selftest --design tutorial", 1);
    assert!(notices.contains("not `tutorial`"), "{notices}");
}

#[test]
fn doctor_lists_every_problem_with_its_fix() {
    let (folder, tree, _) = set_up();
    tree.write(STATE, "unknown\n");
    tree.write("proc/cmdline", "\n");
    tree.write("proc/iomem", "00000000-1fffffff : System RAM\n");
    tree.poke("dev/mem", CLOCK_GATE, 1);
    let (report, _) = folder.json("doctor --design own.toml", 1);
    assert_eq!(failed_subjects(&report), ["UIO", "FPGA", "clock", "DMA memory"]);
    let text = String::from_utf8(folder.ferrogate("doctor --design own.toml").stdout).unwrap();
    assert!(text.contains("of_id=generic-uio") && text.contains("mem=384M"), "{text}");

    tree.remove("sys/firmware");
    assert_eq!(failed_subjects(&folder.json("doctor", 1).0), ["board"]);
    assert!(folder.json("load bundle", 1).1.contains("not a Zynq"));
}

#[test]
fn files_that_are_damaged_or_do_not_belong_together_are_never_loaded() {
    let (folder, tree, design) = set_up();
    let (hash, manifest) = (design.hash(), folder.text("bundle/manifest.json"));
    for (name, contents, words) in [
        ("ferrogate.bit", bit_file("7z010clg400", hash), "`7z010clg400`"),
        ("ferrogate.bit", bit_file(PART, hash)[..100].to_vec(), "cut short"),
        ("ferrogate.bit", bit_file(PART, !hash), "not built from design `own`"),
        ("ferrogate.dtbo", overlay(hash)[..11].to_vec(), "not a whole device tree"),
        ("ferrogate.dtbo", overlay(!hash), "another design"),
        ("manifest.json", manifest.replace(": 111", ": 125").into(), "edited"),
        (
            "manifest.json",
            manifest.replace("\"hp1\"", "\"hp9\"").into(),
            "`ports` cannot be \"hp9\"",
        ),
        ("manifest.json", b"{}".into(), "line 1: a manifest needs a key `design`"),
    ] {
        let path = format!("bundle/{name}");
        let sound = fs::read(folder.path(&path)).unwrap();
        folder.write(&path, contents);
        folder.refuses(&[("load bundle", words)]);
        folder.write(&path, sound);
    }
    folder.refuses(&[("load nowhere", "nowhere/manifest.json")]);
    assert_eq!(tree.text(FIRMWARE), "");
}

#[test]
fn calibration_gives_a_cost_file_that_a_run_takes() {
    let (folder, tree, design) = set_up();
    let mut driver = Driver::open(LinuxBus::open(&tree.system, &design).unwrap(), &design).unwrap();
    let mut cycles = [9, 1, 100, 4, 3, 2, 5].into_iter();
    let costs = calibration::measure(&mut driver, |_| anyhow::Ok(cycles.next().unwrap())).unwrap();
    assert_eq!(costs["interrupt"].as_float(), Some(4.0 * 9.0), "the median, at 111 MHz");
    assert_eq!(costs.len(), 9);
    folder.write("costs.toml", costs.to_string());
    folder.succeed("run radar --platform model --costs costs.toml");
}
