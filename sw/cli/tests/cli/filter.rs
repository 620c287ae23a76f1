//! `run filter`.

use std::fs;

use crate::Folder;

#[test]
fn every_unit_and_platform_gives_the_same_bits() {
    let folder = Folder::new();
    let five_by_five = ["-1/8", "1/4", "0", "1/16", "0"].repeat(5).join(",");
    let runs = ["cpu", "model", "sim"].map(|platform| {
        let options = format!("--design conv.toml --scheduler met --mask {five_by_five}");
        folder.succeed(&format!("run filter --platform {platform} {options} --out {platform}"))
    });
    assert!(
        runs.iter().all(|json| json["passed"] == true && json["results"] == runs[0]["results"])
    );
    let tasks = &runs[2]["tasks_per_unit"];
    assert!(tasks["conv1"] == 0 && tasks["conv2"] == 4, "{tasks}");
}

#[test]
fn one_frame_loads_while_another_is_computed() {
    let folder = Folder::new();
    folder.succeed("run filter --platform model --design vision --out logs");
    let log = folder.text("logs/timing_trace.log");
    let spans = |task: &str| {
        let field = |line: &str, key| {
            let rest = line.split_once(key).unwrap().1;
            rest.split(',').next().unwrap().trim().parse::<u64>().unwrap()
        };
        let lines = log.lines().filter(|line| line.contains(&format!("task_name: {task},")));
        Vec::from_iter(lines.map(|it| field(it, "ref_start_time:")..field(it, "ref_stop_time:")))
    };
    let (loads, filters) = (spans("load"), spans("conv"));
    assert_eq!((loads.len(), filters.len()), (4, 4));
    assert!(loads.iter().any(|a| filters.iter().any(|b| a.start < b.end && b.start < a.end)));
}

#[test]
fn files_and_folders_are_filtered_and_never_replaced() {
    let folder = Folder::new();
    folder.succeed("run filter --platform cpu --out photos");
    let inputs = "--input photos/scene1.png --input photos/scene2.png";
    let json = folder.succeed(&format!("run filter --platform cpu {inputs} --out photos"));
    assert_eq!(json["results"][0]["pictures"][1]["output"], "scene2-gaussian.png");

    let before = fs::read(folder.path("photos/scene1-gaussian.png")).unwrap();
    folder.refuses(&[
        ("run filter --input photos --mask gaussian --out photos/.", "would replace the input"),
        ("run filter --input missing.png", "cannot read missing.png"),
        ("run filter --mask blur", "the choices are gaussian, sobel"),
        ("run radar --mask sobel", "--mask does not apply"),
    ]);
    assert_eq!(fs::read(folder.path("photos/scene1-gaussian.png")).unwrap(), before);
    let json = folder.succeed("run filter --platform cpu --input photos --mask emboss --out new");
    assert_eq!(json["results"][0]["pictures"].as_array().unwrap().len(), 6);
}
