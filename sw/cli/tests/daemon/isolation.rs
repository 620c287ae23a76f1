//! One instance's fault is its own.

use std::path::Path;

use crate::{Folder, eventually, field, signal};

#[test]
fn each_fault_ends_its_own_instance_and_is_reported() {
    let faults = [
        ("quit", 3, "exited with status 3"),
        ("crash", 139, "SIGSEGV"),
        ("crash_in_call", 139, "SIGSEGV"),
        ("null_array", 2, "status 2"),
        ("negative_size", 2, "status 2"),
        ("absurd_size", 2, "status 2"),
        ("spin", 137, "without a call"),
        ("babble", 137, "wrote to its link"),
        ("scribble", 134, "SIGABRT"),
    ];
    let folder = Folder::new();
    folder.faults(&faults.map(|(name, ..)| name));
    folder.faults(&["none", "sleep_for_ever"]);
    for platform in ["cpu", "model"] {
        let daemon =
            folder.daemon(&format!("cedr --platform {platform} --cpus 1 --stuck-after 0.2"));
        for (name, status, words) in faults {
            let json = folder.json(&format!("sub_dag -a {name}.so,none.so -n 1,3 --wait"), status);
            let results = json["results"].as_array().unwrap();
            assert!(results[0]["error"].as_str().unwrap().contains(words), "{json}");
            assert!(results[1..].iter().all(|result| result["status"] == 0), "{json}");
        }
        folder.fails("ferrogate submit sleep_for_ever.so --timeout 0.05 --wait", 1, "--timeout");
        assert_eq!(folder.json("ferrogate status", 0)["failed"], faults.len() + 1);
        folder.json("kill_daemon", 0);
        daemon.ends_well();
        let said = folder.text("said");
        for words in [
            "of crash failed",
            "DASH_FFT_flt: `output` is null",
            "`length` is -1",
            "no `a` can have",
        ] {
            assert!(said.contains(words), "{words}: {said}");
        }
    }
    assert!(
        field(&folder.log("timing"), "app_name").contains(&"crash"),
        "a call before a crash is logged"
    );
}

#[test]
fn a_new_instance_finds_zeros_in_memory_that_it_never_wrote() {
    let folder = Folder::new();
    folder.app("trusting", "faults", "-DFAULT=none -DFIRST=trust_malloc");
    let _daemon = folder.daemon("cedr");
    // One instance loads the program itself, and several are forked with it loaded.
    folder.json("sub_dag -a trusting.so,trusting.so -n 1,300 --wait", 0);
}

#[test]
fn a_program_may_end_in_any_way_that_c_allows() {
    let folder = Folder::new();
    folder.faults(&["call_at_exit", "leave_a_thread"]);
    for platform in ["cpu", "model"] {
        let _daemon = folder.daemon(&format!("cedr --platform {platform}"));
        for instances in [1, 2] {
            let apps = "call_at_exit.so,leave_a_thread.so";
            folder.json(&format!("sub_dag -a {apps} -n {instances} --wait"), 0);
        }
        assert_eq!(folder.text("said").matches("the last calls give 2 and 4").count(), 6);
    }
}

#[test]
fn whatever_a_constructor_does_happens_to_its_own_instances() {
    let folder = Folder::new();
    let _daemon = folder.daemon("cedr");
    for (constructor, then, status) in [
        ("start_a_thread", "await_that_thread", 0),
        ("last_calls", "none", 0),
        ("quit", "none", 3),
        ("crash", "none", 139),
        ("sleep_for_ever", "none --timeout 0.1", 137),
    ] {
        let (then, flags) = then.split_at(then.find(' ').unwrap_or(then.len()));
        folder.app("app", "faults", &format!("-DCONSTRUCTOR={constructor} -DFAULT={then}"));
        let json = folder.json(&format!("sub_dag -a app.so -n 2 --wait{flags}"), status);
        assert_eq!(json["results"][1]["status"], status, "{json}");
    }
}

#[test]
fn a_rebuilt_application_is_used_by_the_next_instance_of_its_series() {
    let folder = Folder::new();
    folder.faults(&["quit"]);
    let _daemon = folder.daemon("cedr --cpus 1");
    // The second waits for the CPU that the first has reserved and keeps busy.
    folder.gated("-DBUSY");
    folder.json("sub_dag -a gated.so -n 2 --require cpu=1", 0);
    eventually(|| folder.path("started").exists());
    std::fs::rename(folder.path("quit.so"), folder.path("gated.so")).unwrap();
    folder.write("gate", "");
    eventually(|| folder.json("ferrogate status", 0)["ended"] == 2);
    let failures = &folder.json("ferrogate status", 0)["failures"];
    assert_eq!((&failures[0]["id"], &failures[0]["status"]), (&1.into(), &3.into()));
}

#[test]
fn an_instance_that_is_killed_in_mid_job_leaves_the_units_to_the_others() {
    let folder = Folder::new();
    folder.faults(&["call_for_ever", "none"]);
    folder.write("config.json", r#"{ "Worker Threads": { "cpu": 1, "fft": 1 } }"#);
    let daemon = folder.daemon("cedr -c config.json --platform sim");
    for turn in 0..2 {
        let id = folder.json("sub_dag -a call_for_ever.so", 0)["first_id"].clone();
        let pid = folder.running();
        eventually(|| {
            folder
                .log("timing")
                .contains(&format!("app_id: {id}, app_name: call_for_ever, task_id: 9,"))
        });
        match turn {
            0 => signal("KILL", pid),
            _ => drop(folder.json(&format!("ferrogate stop --instance {id}"), 0)),
        }
        eventually(|| !Path::new(&format!("/proc/{pid}")).exists());
        folder.json("sub_dag -a none.so -n 4 --wait", 0);
    }
    folder.fails("ferrogate stop --instance 0", 2, "no instance 0");
    folder.json("kill_daemon", 0);
    daemon.ends_well();
    let tasks = folder.log("timing");
    assert!(
        tasks
            .lines()
            .rev()
            .take(8)
            .any(|line| line.contains("app_name: none") && line.contains("fft1"))
    );
}

#[test]
fn a_daemon_that_is_killed_leaves_whole_logs_no_instance_and_a_socket_that_is_recovered() {
    let folder = Folder::new();
    folder.faults(&["call_for_ever", "none"]);
    let daemon = folder.daemon("cedr");
    folder.json("sub_dag -a none.so -n 2 --wait", 0);
    folder.json("sub_dag -a call_for_ever.so", 0);
    let pid = folder.running();
    eventually(|| {
        folder.log("timing").contains("call_for_ever")
            && folder.log("appruntime").lines().count() == 2
    });
    drop(daemon);
    let state = || std::fs::read_to_string(format!("/proc/{pid}/stat"));
    eventually(|| state().map_or(true, |stat| stat.contains(") Z ")));
    folder.json("ferrogate report log_dir/experiment0", 0);

    assert!(folder.path("socket").exists());
    folder.fails("sub_dag -a none.so", 1, "no daemon is running");
    let _daemon = folder.daemon("cedr");
    folder.json("sub_dag -a none.so --wait", 0);
}
