//! Logs as CEDR writes them, and as accidents leave them.

use ferrogate_trace::{Summary, Trace};

use crate::{Folder, small_run};

const CEDR_TASK: &str = "app_id: 1, app_name: radar_correlator-x86.so, task_id: 0, \
    task_name: DASH_FFT, resource_name: cpu10, ref_start_time: 9000000000001000, \
    ref_stop_time: 9000000000003001, actual_exe_time: 2001";

#[test]
fn cedrs_logs_read_alike_in_each_form() {
    let folder = Folder::new();
    let tutorial = ", task_app_start_time:9000000000000000, task_sched_time:9000000000000500";
    for (mark, extra, end) in [("", "", "\n"), ("", tutorial, "\n"), ("\u{feff}", "", "\r\n\r\n")] {
        let other = CEDR_TASK.replace("cpu10", "cpu2");
        folder.write("timing_trace.log", format!("{mark}{CEDR_TASK}{extra}{end}{other}{extra}"));
        let summary = Summary::of(&folder.trace());
        assert_eq!((summary.tasks, summary.makespan_ns), (2, 2001));
        assert_eq!(summary.timing, "measured by CEDR");
        assert_eq!(summary.per_app.values(), [None, Some(2001.0), None]);
        let units: Vec<_> = summary.units.iter().map(|unit| (&*unit.name, unit.copy_ns)).collect();
        assert_eq!(units, [("cpu2", None), ("cpu10", None)]);
    }
}

#[test]
fn a_log_cut_anywhere_gives_no_wrong_time() {
    let folder = Folder::of(small_run());
    let (whole, summary) = (folder.trace(), |trace: &Trace| {
        let tasks = trace.tasks.iter().map(|task| task.span_ns.clone());
        let rounds = trace.rounds.iter().map(|round| round.span_ns.clone());
        tasks
            .chain(rounds)
            .chain(trace.apps.iter().map(|app| app.span_ns.clone()))
            .collect::<Vec<_>>()
    });
    for name in ["timing_trace.log", "schedule_trace.log", "appruntime_trace.log"] {
        let text = folder.text(name);
        let second_line = text.find('\n').unwrap() + 1;
        for end in second_line + 1..=text.len() {
            folder.write(name, &text[..end]);
            let spans = summary(&folder.trace());
            assert!(spans.iter().all(|span| summary(&whole).contains(span)), "{}", &text[..end]);
        }
        folder.write(name, &text[..second_line + 30]);
        assert_eq!(
            folder.trace().warnings[0],
            format!("line 2 of {name} is cut short and left out")
        );
        folder.write(name, text);
    }
}

#[test]
fn any_log_stands_for_its_folder_but_a_renamed_one_stands_alone() {
    let folder = Folder::of(small_run());
    let read = |name| Trace::read(&folder.0.path().join(name)).unwrap();
    assert_eq!(read("schedule_trace.log"), folder.trace());
    folder.write("copy.log", folder.text("timing_trace.log"));
    let alone = read("copy.log");
    assert!(alone.apps.is_empty() && alone.about.timing.contains("unknown"), "{alone:?}");
}

#[test]
fn nonsense_is_refused_with_its_line() {
    let folder = Folder::new();
    let error = || Trace::read(folder.0.path()).unwrap_err().to_string();
    assert!(error().contains("holds no timing_trace.log"));
    for (text, words) in [
        (String::new(), "holds no tasks"),
        (format!("{CEDR_TASK}\r{CEDR_TASK}\r"), "line 1: it has `app_name` twice"),
        ("{}".into(), "line 1: it has no field `app_id"),
        (CEDR_TASK.replace("3001", "0001"), "line 1: `ref_stop_time` is before"),
        (
            format!("{CEDR_TASK}\n{}\n", CEDR_TASK.replace("id: 0", "id: -1")),
            "line 2: `task_id` must",
        ),
    ] {
        folder.write("timing_trace.log", text);
        assert!(error().contains(words), "{}", error());
    }
}
