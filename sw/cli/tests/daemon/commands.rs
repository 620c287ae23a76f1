//! Starting, submitting and stopping.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;

use crate::{Daemon, Folder, eventually, field, numbers, signal};

#[test]
fn stopping_finishes_work_that_is_not_yet_due_unless_it_is_now() {
    for (how, instances) in
        [("kill_daemon", 3), ("TERM", 3), ("HUP", 3), ("idle", 3), ("kill_daemon --now", 0)]
    {
        let folder = Folder::new();
        folder.faults(&["none"]);
        folder.write(
            "config.json",
            &format!(r#"{{ "Features": {{ "Exit When Idle": {} }} }}"#, how == "idle"),
        );
        let daemon = folder.daemon("cedr -c config.json -l VERBOSE --scheduler EFT");
        let period_us = if instances == 0 { 1_000_000_000 } else { 100_000 };
        folder.json(&format!("sub_dag -a ./none.so,./none.so -n 3,0 -p {period_us}"), 0);
        match how {
            "TERM" | "HUP" => signal(how, daemon.0.id()),
            "idle" => {}
            _ => drop(folder.json(how, 0)),
        }
        daemon.ends_well();
        let apps = folder.log("appruntime");
        assert_eq!(field(&apps, "app_name"), vec!["none"; instances]);
        let mut arrivals = numbers(&apps, "ref_arrival_time");
        arrivals.sort();
        assert!(arrivals.windows(2).all(|pair| pair[1] - pair[0] == period_us * 1000));
        assert_eq!(folder.text("said").matches("The EFT scheduler placed").count(), instances);
        assert!(!folder.path("socket").exists());
    }
}

#[test]
fn in_virtual_time_an_hour_passes_at_once_and_own_code_takes_none() {
    let folder = Folder::new();
    folder.faults(&["none"]);
    let daemon = folder.daemon("cedr --platform model");
    folder.json("sub_dag -a none.so -n 2 -p 3600000000 --wait", 0);
    folder.json("kill_daemon", 0);
    daemon.ends_well();
    let apps = folder.log("appruntime");
    assert_eq!(numbers(&apps, "ref_start_time"), [3_600_000_000_000, 7_200_000_000_000]);
    assert!(
        numbers(&apps, "app_runtime").iter().all(|ns| (10_000..1_000_000).contains(ns)),
        "{apps}"
    );
}

#[test]
fn a_submission_with_any_mistake_is_refused_whole() {
    let folder = Folder::new();
    folder.faults(&["none", "sleep_for_ever"]);
    folder.app("headless", "faults", "-DFAULT=none -Dmain=other");
    folder.app("lacking", "faults", "-DFAULT=none -Dnever_defined=DASH_FIR_flt");
    folder.write("text.so", "int main() {}");
    let daemon = folder.daemon("cedr");
    for (line, words) in [
        ("sub_dag -a none.so,absent.so", "absent.so: No such file"),
        ("sub_dag -a text.so", "not a shared object"),
        ("sub_dag -a headless.so", "no `main`"),
        ("sub_dag -a lacking.so", "it calls `DASH_FIR_flt`"),
        ("sub_dag -a .", "not a file"),
        ("sub_dag -a none.so -n 1,2", "-n has 2 values"),
        ("sub_dag -a none.so -n 100001", "at most 100000"),
        ("sub_dag -a none.so -p 4000000000", "period"),
        ("ferrogate submit rader", "did you mean `radar`"),
        ("ferrogate submit radar --input absent", "absent"),
    ] {
        folder.fails(line, 2, words);
    }
    assert_eq!(folder.json("sub_dag -a sleep_for_ever.so", 0)["first_id"], 0);
    signal("TERM", daemon.0.id());
    eventually(|| folder.json("ferrogate status", 0)["stopping"] == true);
    folder.fails("sub_dag -a none.so", 2, "stopping");
    folder.json("kill_daemon --now", 0);
    daemon.ends_well();
}

#[test]
fn a_socket_is_one_daemons_and_one_users_or_groups() {
    let folder = Folder::new();
    let mode = |name| folder.path(name).metadata().unwrap().mode() & 0o777;
    let _first = folder.daemon("cedr");
    folder.fails("cedr -l NONE", 1, "already running");
    assert!(mode("socket") == 0o600 && !folder.path("log_dir/experiment1").exists());

    let group = folder.path(".").metadata().unwrap().gid();
    let _second = folder.daemon(&format!("cedr --socket other --group {group}"));
    let [first, second] =
        ["", " --socket other"].map(|flag| folder.json(&format!("ferrogate status{flag}"), 0));
    assert!(first["pid"] != second["pid"] && mode("other") == 0o660);

    folder.write("notes", "mine");
    folder.fails("cedr --socket notes", 2, "something else has that name");
    assert_eq!(folder.text("notes"), "mine");
}

#[test]
fn a_bad_config_is_refused_by_its_key_and_an_idle_key_is_named() {
    let folder = Folder::new();
    for (config, words) in [
        (r#"{ "Worker Threads": { "cpu": "3" } }"#, "`cpu` cannot be \"3\""),
        (r#"{ "Worker Threads": { "cpu": 0 } }"#, "from 1 to 32"),
        (r#"{ "Worker Threads": { "fft": -1 } }"#, "`fft` cannot be -1"),
        (r#"{ "Worker Threads": { "fft": 17 } }"#, "from 0 to 16"),
        (r#"{ "Worker Threads": { "fft": 9, "zip": 8 }, "Platform": "sim" }"#, "at most 16"),
        (r#"{ "Worker Threads": [3] }"#, "an object"),
        (r#"{ "Platform": "modle" }"#, "did you mean `model`"),
        (r#"{ "Features": { "Exit When Idle": 1 } }"#, "`Exit When Idle` cannot be 1"),
        (r#"{ "Scheduler": "HEFT" }"#, "`Scheduler` cannot be `HEFT`"),
        (r#"{ "Scheduler": "MET", "Scheduler": "ETF" }"#, "`Scheduler` twice"),
        (r#"{ "Group": "no such group" }"#, "no group"),
        ("{ \"Random Seed\": 1,\n}", "line 2"),
        ("[]", "an object"),
    ] {
        folder.write("config.json", config);
        folder.fails("cedr -c config.json", 2, words);
    }
    folder.fails("cedr -c absent.json", 2, "absent.json");
    assert!(!folder.path("log_dir").exists());

    let config =
        r#"{ "Worker Threads": { "cpu": 4, "gpu": 1 }, "Sheduler": "MET", "PAPI Counters": [] }"#;
    folder.write("config.json", &format!("\u{feff}{config}\r\n"));
    let _daemon = folder.daemon("cedr -c config.json -l NONE");
    assert_eq!(folder.json("ferrogate status", 0)["units"][3], "cpu4");
    let said = folder.text("said");
    assert!(
        said.contains("`gpu`, `PAPI Counters`") && said.contains("did you mean `Scheduler`"),
        "{said}"
    );
}

#[test]
fn a_daemon_whose_output_nobody_reads_works_answers_and_stops() {
    let folder = Folder::new();
    let (_unread, output) = io::pipe().unwrap();
    let mut command = folder.command("cedr -l VERBOSE");
    let daemon =
        Daemon(command.stdout(output.try_clone().unwrap()).stderr(output).spawn().unwrap());
    eventually(|| folder.path("socket").exists());
    // Each says over 200 bytes, and a pipe holds 64 KiB.
    folder.json("ferrogate submit radar --instances 500 --wait", 0);
    assert_eq!(folder.json("ferrogate status", 0)["ended"], 500);
    folder.json("ferrogate stop --now", 0);
    daemon.ends_well();
}

#[test]
fn a_client_says_that_its_daemon_is_suspended() {
    let folder = Folder::new();
    folder.gated("");
    let daemon = folder.daemon("cedr");
    let mut waiting = folder.command("sub_dag -a gated.so --wait");
    let waiting =
        Daemon(waiting.stderr(File::create(folder.path("warned")).unwrap()).spawn().unwrap());
    folder.running();
    signal("STOP", daemon.0.id());
    eventually(|| folder.text("warned").contains("is suspended"));
    folder.fails("ferrogate status", 1, &format!("kill -CONT {}", daemon.0.id()));
    signal("CONT", daemon.0.id());
    folder.write("gate", "");
    waiting.ends_well();
}

#[test]
fn under_nohup_and_a_low_limit_on_files_all_work_is_done() {
    let folder = Folder::new();
    folder.gated("");
    let daemon = folder.daemon_after("trap '' HUP; ulimit -n 256", "cedr");
    signal("HUP", daemon.0.id());
    folder.json("sub_dag -a gated.so -n 300", 0);
    folder.running();
    for _ in 0..40 {
        folder.json("sub_dag -a gated.so -n 2", 0);
    }
    folder.write("gate", "");
    eventually(|| folder.json("ferrogate status", 0)["ended"] == 380);
    assert_eq!(folder.json("ferrogate status", 0)["failed"], 0);
}

#[test]
fn input_is_read_once_and_before_the_submission_is_accepted() {
    let folder = Folder::new();
    fs::create_dir(folder.path("in")).unwrap();
    folder.write("in/time_input.txt", &"0\n".repeat(256));
    folder.write("in/received_input.txt", &"1 1\n".repeat(256));
    let daemon = folder.daemon("cedr");
    folder.json("ferrogate submit radar radar --input in --instances 1,3 --period-us 200000", 0);
    fs::remove_dir_all(folder.path("in")).unwrap();
    folder.json("kill_daemon", 0);
    daemon.ends_well();
    assert_eq!(folder.text("said").matches("of radar: lag").count(), 4);
}

#[test]
fn submissions_do_not_overwrite_each_others_files() {
    let folder = Folder::new();
    let _daemon = folder.daemon("cedr --out logs");
    let pictures = |name: &str| {
        let files = fs::read_dir(folder.path(name)).unwrap().map(|file| file.unwrap().path());
        let is_picture = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "png");
        Vec::from_iter(files.filter(is_picture).map(|path| fs::read(path).unwrap()))
    };
    folder.json("ferrogate submit sar --wait", 0);
    let first = pictures("logs");
    let second = folder.json("ferrogate submit sar --seed 1 --wait", 0);
    let second = pictures(second["results"][0]["out"].as_str().unwrap());
    assert!(first.len() == 1 && second.len() == 1 && first != second && first == pictures("logs"));

    folder.json("ferrogate submit sar sar --out mine --wait", 0);
    assert!(pictures("mine") == first && pictures("mine/instance3") == first);
}

#[test]
fn a_call_that_the_applications_own_library_defines_is_not_missing() {
    let folder = Folder::new();
    folder.app("libown", "shipped", "-DINNER -Dinner=DASH_FIR_flt");
    folder.app(
        "app",
        "faults",
        "-DFAULT=never_called -Dnever_defined=DASH_FIR_flt -L. -lown -Wl,-rpath,$ORIGIN",
    );
    let _daemon = folder.daemon("cedr");
    folder.json("sub_dag -a app.so --wait", 0);
}

#[test]
fn off_a_board_accelerators_need_a_platform_which_then_gives_a_sweep_one_clock() {
    let folder = Folder::new();
    folder.write("one.json", r#"{ "Worker Threads": { "fft": 1 } }"#);
    folder.fails("cedr -c one.json", 2, "use it for the whole sweep");
    for ffts in [0, 1] {
        for (script, key, flag) in [
            ("", "", " --platform model"),
            ("", r#", "Platform": "model""#, ""),
            ("export FERROGATE_PLATFORM=model", r#", "Platform": "cpu""#, ""),
        ] {
            folder.write(
                "config.json",
                &format!(r#"{{ "Worker Threads": {{ "fft": {ffts} }}{key} }}"#),
            );
            let _daemon = folder.daemon_after(script, &format!("cedr -c config.json{flag}"));
            let status = folder.json("ferrogate status", 0);
            assert!(status["timing"].as_str().unwrap().contains("modelled"), "{status}");
            assert_eq!(status["units"].as_array().unwrap().len(), 3 + ffts);
        }
    }
}

#[test]
fn a_live_daemons_logs_are_refused_to_others() {
    let folder = Folder::new();
    let _daemon = folder.daemon("cedr --out logs");
    for line in ["cedr -l NONE --socket other", "ferrogate run radar --platform cpu"] {
        folder.fails(&format!("{line} --out logs"), 2, "give another --out");
    }
}
