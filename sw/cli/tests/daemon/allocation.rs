//! Requirements, capacities and labels on one daemon.

use serde_json::{Value, json};

use crate::{Folder, eventually, field};

const DAEMON: &str = "ferrogate daemon --name bench --platform model --design tutorial";

fn status(folder: &Folder) -> Value {
    folder.json("ferrogate status", 0)
}

#[test]
fn a_requirement_that_the_board_can_never_meet_is_refused_by_name() {
    let folder = Folder::new();
    folder.faults(&["none"]);
    let _daemon = folder.daemon(&format!("{DAEMON} --property room=12"));
    let submit = |requirement| format!("sub_dag -a none.so --wait --require {requirement}");
    for met in [
        "fft>=2,zip>1,matmul=0,conv<1",
        "FFT≥2",
        "design==Tutorial,design!=vision,platform=model",
        "fft.max_points<=2048",
        "room=12 --board bench",
        "cpu=2,dma=128MiB,exclusive.zip=2",
        "cpu=50%,dma>=1.5m",
    ] {
        assert_eq!(folder.json(&submit(met), 0)["results"][0]["board"], "bench");
    }
    for (unmet, words) in [
        ("zip=2,fft>2", "board `bench` fails `fft>2`: it has fft=2"),
        ("matmul>=1", "it has matmul=0"),
        ("desing=tutorial", "did you mean `design`"),
        ("cpus=2 --board other", "fails `name=other`"),
        ("dma=129MiB", "it has dma=128MiB in all"),
        ("cpu=2.5", "it has cpu=2 in all"),
        ("exclusive.conv=1", "it has exclusive.conv=0 in all"),
        ("fft", "quote it"),
        ("fft=>2", "the comparisons are"),
        ("fft>=two", "only numbers"),
        ("fft>=", "no value"),
        ("fft>=2;zip>=1", "more than one"),
        ("dma=16MiBs", "give a size"),
        ("cpu=-1", "give a share"),
        ("cpu<1", "reserved with `=`"),
        ("exclusive.fft=0.5", "whole number"),
    ] {
        folder.fails(&submit(unmet), 2, words);
    }
}

#[test]
fn a_labelled_board_takes_only_work_that_asks_for_every_label() {
    let folder = Folder::new();
    for (flags, words) in [
        ("--label team", "KEY=VALUE"),
        ("--label fft=3", "already has a `fft`"),
        ("--label a=1 --property a=2", "already has a `a`"),
        ("--name a.b", "letters, digits"),
    ] {
        folder.fails(&format!("ferrogate daemon --platform cpu {flags}"), 2, words);
    }
    assert!(!folder.path("log_dir").exists());
    let _daemon = folder.daemon(&format!("{DAEMON} --label team=radar --label site=roof"));
    folder.fails("ferrogate submit radar --require team=radar", 2, "--require site=roof");
    folder.fails("ferrogate submit radar --require team!=sar,site=roof", 2, "--require team=radar");
    folder.fails("ferrogate submit radar --require team=sar,site=roof", 2, "it has team=radar");
    folder.json("ferrogate submit radar --require team=radar,site=roof --wait", 0);
}

#[test]
fn a_claim_waits_whole_and_is_released_however_its_instance_ends() {
    let folder = Folder::new();
    folder.faults(&["none", "crash", "quit", "sleep_for_ever"]);
    let _daemon = folder.daemon(DAEMON);
    let idle = status(&folder)["allocated"].clone();
    folder.json("sub_dag -a sleep_for_ever.so --require dma=100MiB", 0);
    folder.running();
    folder.json("sub_dag -a crash.so,quit.so,none.so --require exclusive.fft=2,dma=100MiB", 0);
    // This wants nothing that those lack, so it passes them. The next would fit, but must not.
    folder.json("sub_dag -a none.so --require exclusive.fft=2 --wait", 0);
    folder.json("sub_dag -a none.so --require dma=1MiB", 0);
    let held = status(&folder);
    assert_eq!((&held["waiting"], &held["ended"]), (&json!(4), &json!(1)));
    assert!(held["allocated"]["dma"] == 100 << 20 && held["allocated"]["exclusive.fft"] == 0);

    folder.json("ferrogate stop --instance 1", 0);
    folder.json("ferrogate stop --instance 0", 0);
    let all = "--require cpu=2,dma=128MiB,exclusive.fft=2 --wait";
    folder.json(&format!("sub_dag -a crash.so -n 2 {all}"), 139);
    folder.fails(&format!("ferrogate submit sleep_for_ever.so --timeout 0.01 {all}"), 1, "timeout");
    let after = status(&folder);
    assert_eq!((&after["ended"], &after["allocated"]), (&json!(9), &idle));
}

#[test]
fn an_exclusive_unit_does_its_holders_tasks_alone() {
    let folder = Folder::new();
    folder.faults(&["none"]);
    folder.gated("");
    let daemon = folder.daemon(&format!("{DAEMON} --scheduler rr --cpus 1"));
    folder.json("sub_dag -a gated.so --require exclusive.fft=1", 0);
    folder.running();
    folder.json("sub_dag -a none.so -n 9 --wait", 0);
    folder.write("gate", "");
    eventually(|| status(&folder)["ended"] == 10);
    folder.json("ferrogate submit radar --instances 3 --wait", 0);
    folder.json("ferrogate stop", 0);
    daemon.ends_well();

    let log = folder.log("timing");
    let tasks: Vec<_> =
        field(&log, "app_name").into_iter().zip(field(&log, "resource_name")).collect();
    assert!(!tasks.contains(&("none", "fft1")), "{log}");
    for task in [("none", "fft2"), ("gated", "fft1"), ("radar", "fft1")] {
        assert!(tasks.contains(&task), "{task:?}: {log}");
    }
}

#[test]
fn a_cpu_reservation_gives_way_to_observed_use() {
    let folder = Folder::new();
    folder.faults(&["sleep_for_ever"]);
    folder.gated("-DBUSY");
    let _daemon = folder.daemon("ferrogate daemon --platform cpu --cpus 1");
    folder.json("sub_dag -a sleep_for_ever.so -n 2 --require cpu=1", 0);
    let allocated = || status(&folder)["allocated"]["cpu"].as_u64().unwrap();
    eventually(|| status(&folder)["waiting"] == 0 && allocated() == 0);
    folder.json("sub_dag -a gated.so", 0);
    eventually(|| allocated() > 0);
}

#[cfg(not(feature = "fleet"))]
#[test]
fn without_its_feature_a_fleet_is_refused_with_the_way_to_get_it() {
    for command in ["daemon", "submit radar", "status", "stop"] {
        let line = format!("ferrogate {command} --fleet nats://127.0.0.1:0");
        Folder::new().fails(&line, 2, "--features fleet");
    }
}
