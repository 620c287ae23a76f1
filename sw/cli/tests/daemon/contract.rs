//! Every function gives its results, wherever it runs.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;

use crate::{Folder, field, numbers};

#[test]
fn a_program_linked_against_either_library_needs_no_daemon() {
    let (folder, test) = (Folder::new(), env::current_exe().unwrap());
    let libraries = test.parent().unwrap().display();
    let dynamic = format!("-ldash -Wl,-rpath,{libraries} -DTWINS");
    for (source, library) in [
        ("contract", "-l:libdash.a"),
        ("contract", &dynamic),
        ("barriers", &dynamic),
        ("barriers", "-l:libdash.a"),
        ("hcw", "-DDASH_COUNTED_BARRIERS -l:libdash.a"),
    ] {
        folder.compile(source, &format!("-o program -L {libraries} {library} -lm"));
        let output = Command::new(folder.path("program")).output().unwrap();
        assert!(output.status.success(), "{source} {library}: {output:?}");
    }
}

#[test]
fn every_platform_keeps_the_contract_and_every_unit_takes_part() {
    let accelerated = &["cpu1", "fft1", "gemm1", "gemm_int1", "zip1"][..];
    for (flags, units) in [
        (" --platform cpu", &["cpu1"][..]),
        (" --platform model", accelerated),
        (" --platform sim", accelerated),
    ] {
        let folder = Folder::new();
        folder.write(
            "config.json",
            r#"{ "Worker Threads": { "cpu": 1, "fft": 1, "zip": 1, "mmult": 1 } }"#,
        );
        folder.app("blocking", "contract", "");
        folder.app("twins", "contract", "-DTWINS");
        let daemon = folder.daemon(&format!("cedr -c config.json{flags}"));
        for app in ["blocking", "twins"] {
            folder.json(&format!("sub_dag -a ./{app}.so -n 1 --wait"), 0);
        }
        folder.json("kill_daemon", 0);
        daemon.ends_well();

        let (said, tasks) = (folder.text("said"), folder.log("timing"));
        for words in
            ["the contract holds", "division by zero, first at element 2", "no operation 4"]
        {
            assert_eq!(said.matches(words).count(), 2, "{said}");
        }
        assert_eq!(Vec::from_iter(BTreeSet::from_iter(field(&tasks, "resource_name"))), units);
        let names = BTreeSet::from_iter(field(&tasks, "task_name"));
        assert!(names.contains("DASH_CONV_2D") && names.len() == 7, "{names:?}");
    }
}

#[test]
fn barriers_work_from_any_thread_and_every_call_is_logged_once() {
    for platform in ["cpu", "model"] {
        let folder = Folder::new();
        folder.app("barriers", "barriers", "");
        let daemon = folder.daemon(&format!("ferrogate daemon --platform {platform}"));
        folder.json("ferrogate submit barriers.so --instances 2 --wait", 0);
        folder.json("ferrogate stop --wait", 0);
        daemon.ends_well();

        let tasks = folder.log("timing");
        let mut logged: Vec<_> =
            numbers(&tasks, "app_id").into_iter().zip(numbers(&tasks, "task_id")).collect();
        logged.sort();
        assert!(
            logged.into_iter().eq((0..2).flat_map(|app| (0..10_303).map(move |task| (app, task))))
        );
        assert!(numbers(&tasks, "ref_start_time").is_sorted());
        assert_eq!(numbers(&folder.log("schedule"), "total_ready_tasks"), [2 * 10_303]);
    }
}

#[test]
fn the_hcw_2024_branch_can_be_chosen_in_the_header_or_at_submission() {
    let folder = Folder::new();
    for source in ["counted", "hcw"] {
        folder.app("chosen", source, "-DDASH_COUNTED_BARRIERS");
        folder.app("plain", source, "");
        let _daemon = folder.daemon("cedr");
        folder.json("sub_dag -a chosen.so,chosen.so -n 1,2 --wait", 0);
        folder.json("sub_dag -a plain.so,plain.so -n 1,2 --wait --counted-barriers", 0);
    }
}

#[test]
fn a_program_that_waits_only_once_is_not_woken_early_and_needs_no_flag() {
    let folder = Folder::new();
    folder.app("once", "hcw", "-DNO_FLAG");
    for platform in ["cpu", "model"] {
        let _daemon = folder.daemon(&format!("cedr --platform {platform}"));
        folder.json("sub_dag -a once.so -n 2 --wait", 0);
    }
}

#[test]
fn built_in_applications_run_beside_each_other_on_the_same_units() {
    for flags in
        ["--platform cpu", "--platform model --scheduler rr", "--design tutorial --scheduler rr"]
    {
        let folder = Folder::new();
        let daemon = folder.daemon(&format!("ferrogate daemon {flags}"));
        let json = folder.json("ferrogate submit radar pulse-doppler --instances 3,1 --wait", 0);
        let results = json["results"].as_array().unwrap();
        assert!(
            results.len() == 4 && results.iter().all(|result| result["passed"] == true),
            "{json}"
        );
        folder.json("ferrogate stop --wait", 0);
        daemon.ends_well();
        assert_eq!(
            field(&folder.log("timing"), "resource_name").contains(&"fft1"),
            !flags.contains("cpu")
        );
        folder.json("ferrogate report log_dir/experiment0", 0);
    }
}

#[test]
fn a_series_of_a_built_in_application_shares_processes_and_nothing_else() {
    for platform in ["cpu", "model"] {
        let folder = Folder::new();
        let daemon = folder.daemon(&format!("ferrogate daemon --platform {platform} -l DEBUG"));
        // Each claims both CPUs, so they come one after another.
        let json = folder.json("ferrogate submit radar --instances 6 --require cpu=2 --wait", 0);
        let results = json["results"].as_array().unwrap();
        let lags = BTreeSet::from_iter(results.iter().map(|result| result["lag"].to_string()));
        assert!(lags.len() > 2 && results.iter().all(|result| result["passed"] == true), "{json}");
        folder.json("ferrogate stop --wait", 0);
        daemon.ends_well();

        let said = folder.text("said");
        let processes = said.lines().filter_map(|line| Some(line.split_once("is process")?.1));
        assert!(BTreeSet::from_iter(processes).len() < 6, "{said}");
        let tasks = folder.log("timing");
        let logged = numbers(&tasks, "app_id").into_iter().zip(numbers(&tasks, "task_id"));
        let each = (0..6).flat_map(|app| (0..6).map(move |task| (app, task)));
        assert_eq!(BTreeSet::from_iter(logged), each.collect());
    }
}
