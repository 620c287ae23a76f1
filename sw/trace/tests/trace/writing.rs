//! The files of a run.

use std::collections::HashMap;
use std::time::Duration;
use std::{fs, thread};

use ferrogate_trace::{Record, Task, new_experiment};
use serde_json::Value;

use crate::{Folder, HOSTILE, small_run, task};

fn slices(folder: &Folder) -> Vec<Value> {
    let events: Vec<Value> = serde_json::from_str(&folder.text("trace.json")).unwrap();
    events.into_iter().filter(|event| event["ph"] == "X").collect()
}

#[test]
fn the_lines_are_cedrs() {
    let folder = Folder::of(small_run());
    assert!(folder.text("timing_trace.log").starts_with(
        "app_id: 0, app_name: radar, task_id: 4, task_name: fft, resource_name: cpu1, \
         ref_start_time: 100, ref_stop_time: 300, actual_exe_time: 200, ref_submit_time: 90, \
         ref_place_time: 95, copy_time: 3, compute_time: 7, merged: 1\n"
    ));
    assert_eq!(
        folder.text("schedule_trace.log"),
        "ready_queue_size: 2, ref_start_time: 90, ref_stop_time: 96, sheduling_overhead: 6 ns\n\
         ready_queue_size: 1, ref_start_time: 490, ref_stop_time: 494, sheduling_overhead: 4 ns\n\
         total_ready_tasks: 3, total_scheduling_overhead: 10 ns"
    );
    assert!(folder.text("appruntime_trace.log").starts_with(
        "app_id: 0, app_name: radar, ref_arrival_time: 50, ref_start_time: 80, ref_end_time: 900, \
         app_runtime: 820, app_lifetime: 850 \n"
    ));
}

#[test]
fn a_name_shifts_no_field_and_reaches_perfetto_whole() {
    let named = Task { app_name: HOSTILE.into(), name: HOSTILE.into(), ..task(0, HOSTILE, 10..20) };
    let folder = Folder::of([Record::Task(named)]);
    let line = folder.text("timing_trace.log");
    assert_eq!([',', ':', '\n'].map(|c| line.matches(c).count()), [12, 13, 1]);
    assert_eq!(slices(&folder)[0]["name"], HOSTILE);
}

#[test]
fn the_files_are_whole_while_the_run_goes_on() {
    let folder = Folder::new();
    let run = |log: &mut (dyn FnMut(Record) + Send)| {
        assert!(slices(&folder).is_empty());
        small_run().into_iter().for_each(log);
        // The trace is written last.
        let is_written = || {
            thread::sleep(Duration::from_millis(20));
            let text = folder.text("trace.json");
            text.matches("\"X\"").count() == small_run().len() && text.ends_with("]\n")
        };
        assert!(std::iter::repeat_with(is_written).take(3000).any(|written| written));
        assert_eq!(slices(&folder).len(), small_run().len());
        folder.trace()
    };
    let during = folder.logs().record(run).unwrap();
    assert_eq!((during.tasks.len(), during.rounds.len(), during.apps.len()), (3, 2, 2));
    assert_eq!(during.warnings, ["the run was stopped early, or is still going"]);
    assert!(folder.trace().warnings.is_empty());
}

#[test]
fn no_task_is_lost_and_none_overlaps_another_on_its_thread() {
    let spans = (0..20_000).map(|n| (100 + n * 50, n * 7919 % 300)).map(|(at, ns)| at..at + ns);
    let folder = Folder::of(spans.clone().map(|span| Record::Task(task(0, "fft1", span))));
    let slices = slices(&folder);
    assert_eq!(slices.len(), 20_000);
    let mut stops = HashMap::new();
    for (slice, span) in slices.iter().zip(spans) {
        let [start, length] =
            ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3).round() as u64);
        assert_eq!(start..start + length, span);
        assert!(stops.insert(slice["tid"].as_u64(), span.end) <= Some(start), "{slice}");
    }
    assert!(stops.len() <= 6, "at most six tasks overlap");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_does_not_hang_the_run() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("/dev/full", folder.0.path().join("timing_trace.log")).unwrap();
    let tasks = (0..50_000).map(|_| Record::Task(task(0, "cpu1", 10..20)));
    let error = folder.logs().record(|log| tasks.for_each(log)).unwrap_err();
    assert!(error.to_string().ends_with("timing_trace.log"), "{error}");
}

#[test]
fn an_experiment_takes_the_lowest_free_number() {
    let folder = Folder::new();
    let parent = folder.0.path().join("log_dir");
    fs::create_dir_all(parent.join("experiment1")).unwrap();
    for name in ["experiment0", "experiment2"] {
        assert_eq!(new_experiment(&parent).unwrap(), parent.join(name));
    }
}
