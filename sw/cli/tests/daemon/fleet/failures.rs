//! Boards and servers that go away in mid-run.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{Fleet, boards};
use crate::{eventually, signal};

#[test]
fn a_killed_boards_instances_rerun_elsewhere_and_each_result_comes_once() {
    let fleet = Fleet::new();
    let [_a, b, _c] = fleet.three_boards();
    fleet.gated("");
    let mut submit = fleet.command(&fleet.line("submit gated.so --instances 9 --wait --json"));
    let submitter = submit.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    fleet.sees_starts(6);
    let running = fleet.json("ferrogate status --socket b", 0)["running"].clone();
    drop(b);
    let is_gone = |instance: &Value| {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", instance["pid"]));
        stat.map_or(true, |stat| stat.contains(") Z "))
    };
    eventually(|| running.as_array().unwrap().iter().all(is_gone));
    fleet.write("gate", "");

    let json = serde_json::from_slice(&submitter.wait_with_output().unwrap().stdout).unwrap();
    assert!(!boards(&json).contains(&"b") && json["passed"] == true, "{json}");
    fleet.sees_starts(11);
    assert_eq!(fleet.ask("status")["boards"][1]["online"], false);
    fleet.fails(&fleet.line("submit radar --board b"), 2, "board `b` is offline");
    let _b = fleet.board("b", "--platform cpu");
    assert_eq!(boards(&fleet.ask("submit radar --board b --wait")), ["b"]);
}

#[test]
fn a_board_that_was_only_frozen_does_not_deliver_a_second_result() {
    let fleet = Fleet::new();
    let frozen = fleet.board("a", "--platform cpu");
    fleet.gated("");
    fleet.faults(&["sleep_for_ever"]);
    // The second keeps the submission open.
    let id = fleet.submit("gated.so sleep_for_ever.so");
    eventually(|| fleet.ask("status")["boards"][0]["running"][1].is_object());
    let _b = fleet.board("b", "--platform cpu");
    signal("STOP", frozen.0.id());
    fleet.write("gate", "");
    let has_delivered = |board| {
        fleet.text(&format!("{board}.said")).contains("gated has ended")
            && !fleet.path(&format!("{board}.scratch/{id}.0")).exists()
    };
    eventually(|| has_delivered("b"));
    signal("CONT", frozen.0.id());
    eventually(|| has_delivered("a"));
    fleet.ask(&format!("stop --submission {id}"));
    let results = &fleet.json(&fleet.line(&format!("collect {id}")), 1)["results"];
    assert!(results[0]["board"] == "b" && results[1].is_null(), "{results}");
}

#[test]
fn a_server_that_is_killed_and_restarted_loses_no_submission() {
    let mut fleet = Fleet::new();
    let _boards = fleet.three_boards();
    fleet.gated("");
    let done = fleet.submit("radar --instances 2");
    eventually(|| {
        let progress = &fleet.ask("status")["submissions"][0];
        progress["waiting"] == 0 && progress["running"] == 0
    });
    let begun = fleet.submit("gated.so --instances 12");
    let mut collect = fleet.command(&fleet.line(&format!("collect {begun} --json")));
    let collector = collect.stdout(Stdio::piped()).spawn().unwrap();
    fleet.sees_starts(6);
    eventually(|| fleet.path("log_dir").join(&begun).exists());
    let queued = fleet.submit("radar --instances 4");

    fleet.server = None;
    fleet.write("gate", "");
    eventually(|| fleet.text("a.said").contains("gated has ended"));
    fleet.start_server("");
    let json = serde_json::from_slice(&collector.wait_with_output().unwrap().stdout).unwrap();
    assert!(boards(&json).len() == 12 && json["passed"] == true, "{json}");
    for (id, instances) in [(done, 2), (queued, 4)] {
        assert_eq!(boards(&fleet.ask(&format!("collect {id}"))).len(), instances);
    }
}

#[test]
fn a_board_that_stops_finishes_its_instances_or_hands_them_back() {
    let fleet = Fleet::new();
    let [a, b, _c] = fleet.three_boards();
    fleet.gated("");
    let id = fleet.submit("gated.so --instances 8");
    fleet.sees_starts(6);
    signal("TERM", a.0.id());
    eventually(|| fleet.ask("status")["boards"][0]["stopping"] == true);
    fleet.json("ferrogate stop --socket b --now", 0);
    b.ends_well();
    fleet.write("gate", "");
    a.ends_well();

    let json = fleet.ask(&format!("collect {id}"));
    let mut boards = boards(&json);
    boards.sort();
    assert_eq!(boards, ["a", "a", "c", "c", "c", "c", "c", "c"]);
    let status = fleet.ask("status");
    assert_eq!((&status["boards"][0]["name"], &status["boards"][1]), (&json!("c"), &Value::Null));
    assert!(!fleet.path("a.scratch").exists());
}
