//! `report`, and the logs that it reads.

use crate::Folder;

#[test]
fn a_lone_log_of_cedrs_is_charted_beside_itself() {
    let folder = Folder::new();
    let line = "app_id: 0, app_name: radar.so, task_id: 0, task_name: DASH_FFT, \
        resource_name: fft1, ref_start_time: 500, ref_stop_time: 750, actual_exe_time: 250\n";
    folder.write("timing_trace.log", format!("{line}{}", &line[..100]));
    let (json, notices) = folder.json("report timing_trace.log", 0);
    assert_eq!(json["makespan_ns"], 250);
    assert!(notices.contains("line 2 of timing_trace.log is cut short"), "{notices}");
    for file in ["report.html", "gantt.svg"] {
        assert!(folder.text(file).contains("measured by CEDR"), "{file}");
    }
}

#[test]
fn what_is_no_log_is_refused() {
    Folder::new().refuses(&[
        ("report .", "holds no timing_trace.log"),
        ("report missing --out new", "cannot read missing"),
        ("report zip.toml --out new", "zip.toml, line 1: it has no field `app_id"),
    ]);
}

#[test]
fn each_run_leaves_logs_that_agree_with_its_own_figures() {
    let folder = Folder::new();
    for (number, (platform, basis)) in
        [("cpu", "measured"), ("model", "modelled")].iter().enumerate()
    {
        let run = folder.succeed(&format!("run radar --platform {platform} --instances 4"));
        let (report, notices) = folder.json(&format!("report log_dir/experiment{number}"), 0);
        assert_eq!((&report["makespan_ns"], &*notices), (&run["makespan_ns"], ""));
        assert!(report["timing"].as_str().unwrap().starts_with(basis), "{report}");
        assert_eq!(report["app_latency"][0]["count"], 4);
        for unit in report["units"].as_array().unwrap() {
            assert_eq!(unit["tasks"], run["tasks_per_unit"][unit["name"].as_str().unwrap()]);
        }
    }
}
