//! Where instances go, and what goes with them and comes back.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{Fleet, boards};
use crate::{eventually, field};

#[test]
fn instances_land_on_boards_that_match_and_a_refusal_names_each_board() {
    let fleet = Fleet::new();
    let _boards = fleet.three_boards();
    let _reserved = fleet.board("d", "--platform model --design tutorial --label team=radar");
    for (flags, board) in [
        ("--require fft>=2", "a"),
        ("--require matmul.dtype=i32", "b"),
        ("--board c", "c"),
        ("--require team=radar", "d"),
    ] {
        let json = fleet.ask(&format!("submit radar --instances 5 --wait {flags}"));
        assert_eq!(boards(&json), [board; 5]);
        assert_eq!(json["results"][4]["passed"], true);
    }
    let refusal = fleet.json(&fleet.line("submit radar --require fft>=2,conv>=1"), 2);
    for words in ["`a` fails `conv>=1`", "`b` fails `fft>=2`", "`c` fails `fft>=2`: it has fft=1"] {
        assert!(refusal["error"].as_str().unwrap().contains(words), "{refusal}");
    }
    fs::File::create(fleet.path("huge")).unwrap().set_len(1 << 30).unwrap();
    fleet.faults(&["none"]);
    fleet.app("lacking", "faults", "-DFAULT=none -Dnever_defined=DASH_FIR_flt");
    for (line, words) in [
        ("submit radar --board d", "--require team=radar"),
        ("submit radar --period-us 5", "share no clock"),
        ("submit radar --instances 100001", "at most 100000"),
        ("submit lacking.so", "it calls `DASH_FIR_flt`"),
        ("submit huge", "not a shared object"),
        ("submit none.so --input huge", "128 MiB"),
        ("submit none.so --input absent", "absent"),
        ("collect absent", "no submission"),
        ("daemon --platform cpu --name a", "already has a board `a`"),
    ] {
        fleet.fails(&fleet.line(line), 2, words);
    }
    assert_eq!(fleet.ask("status")["submissions"], json!([]));
}

#[test]
fn work_waits_for_capacity_and_can_be_stopped_and_collected_later() {
    let fleet = Fleet::new();
    let _boards = fleet.three_boards();
    fleet.gated("");
    let first = fleet.submit("gated.so --instances 6 --require exclusive.fft=1");
    fleet.sees_starts(4);
    eventually(|| {
        let status = fleet.ask("status");
        let held = [0, 1, 2].map(|board| &status["boards"][board]["allocated"]["exclusive.fft"]);
        held == [2, 1, 1] && status["submissions"][0]["waiting"] == 2
    });
    let second = fleet.submit("radar --instances 3 --require exclusive.fft=2");
    fleet.ask(&format!("stop --submission {first}"));
    assert_eq!(boards(&fleet.ask(&format!("collect {second}"))), ["a"; 3]);
    fleet.fails(&fleet.line(&format!("collect {first}")), 1, "6 of 6 instances have no result");
    fleet.fails(&fleet.line(&format!("collect {second}")), 2, "no submission");
}

#[test]
fn an_application_takes_its_libraries_and_inputs_once_and_its_output_comes_back() {
    let fleet = Fleet::new();
    let _board = fleet.board("a", "--platform cpu");
    for folder in ["lib", "far", "data"] {
        fs::create_dir(fleet.path(folder)).unwrap();
    }
    fleet.app("far/libinner", "shipped", "-DINNER");
    fleet.app("lib/libouter", "shipped", "-DOUTER -Lfar -linner");
    fleet.app("app", "shipped", "-Llib -louter -Wl,-rpath,$ORIGIN/lib");
    let data: String = (0..200_000).map(|number| format!("{number} ")).collect();
    fleet.write("data/in", &data);
    fleet.write("notes", "yours");
    for name in ["data/old", "data/draft", "data/edit"] {
        fleet.write(name, "yours");
    }

    let line = "submit app.so --input data --input ./notes --instances 3 --wait --out home";
    fleet.fails(&fleet.line(line), 1, "libinner.so: cannot open");
    let json = fleet.ask(&format!("{line} --library far/libinner.so"));
    for result in json["results"].as_array().unwrap() {
        assert!(result["stdout"] == "the answer is 42\n" && result["stderr"] == "a remark\n");
        let folder = Path::new(result["folder"].as_str().unwrap());
        let text = |name| fs::read_to_string(folder.join(name)).unwrap();
        assert!(text("files/data/copy") == data && text("files/notes") == "yours and mine");
        assert!(text("files/kept") == data && text("files/linked") == data);
        assert!(text("files/final") == "yours" && text("files/data/edit") == "Bours");
        assert!(folder.join("files/data/old.gz").exists());
        assert_eq!(folder.join("files/data").read_dir().unwrap().count(), 3);
        assert_eq!(field(&text("timing_trace.log"), "app_name"), ["app"]);
        fleet.json(&format!("ferrogate report {}", folder.display()), 0);
    }
    // Three shared objects, the notes, and the three pieces of the data.
    assert_eq!(fleet.text("a.said").matches("Fetching piece").count(), 7);
    eventually(|| fleet.path("a.scratch").read_dir().unwrap().count() == 1);
}

#[test]
fn a_built_in_application_gives_the_files_that_it_gives_here() {
    let fleet = Fleet::new();
    let _board = fleet.board("a", "--platform cpu");
    fleet.json("ferrogate run lane-detection --platform cpu --out scene", 0);
    let mut names = fleet.path("scene").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let picture = names.find(|path| path.extension().is_some_and(|it| it == "png")).unwrap();
    fleet.write("mask.txt", "0 1 0\n1 -4 1\n0 1 0\n");
    let line = format!("filter --input {} --mask mask.txt", picture.display());
    fleet.json(&format!("ferrogate run {line} --platform cpu --out here"), 0);
    let json = fleet.ask(&format!("submit {line} --wait"));
    let files = Path::new(json["results"][0]["folder"].as_str().unwrap()).join("files");
    for file in files.read_dir().unwrap().map(Result::unwrap) {
        let here = fleet.path("here").join(file.file_name());
        assert!(fs::read(file.path()).unwrap() == fs::read(here).unwrap());
    }
}
