//! Statistics, the page and the charts.

use std::io::Read;

use base64::prelude::*;
use ferrogate_trace::charts::{self, Panel, SweepPlot};
use ferrogate_trace::{Record, Summary, Task, Trace, duration, page};
use serde_json::{Value, json};

use crate::{Folder, HOSTILE, small_run, task};

fn page_and_picture(trace: &Trace) -> [String; 2] {
    let summary = Summary::of(trace);
    [page(trace, &summary).unwrap(), charts::overview(trace, &summary)]
}

#[test]
fn the_statistics_are_those_worked_out_by_hand() {
    let summary = Summary::of(&Folder::of(small_run()).trace());
    assert_eq!((&*summary.timing, summary.makespan_ns), ("modelled", 1000));
    assert_eq!(summary.per_app.values(), [750.0, 700.0, 5.0].map(Some));
    let shares: Vec<_> =
        summary.units.iter().map(|unit| (unit.utilisation, unit.driving)).collect();
    assert_eq!(shares, [(0.2, 0.1), (0.0, 0.0), (0.8, 0.0)]);
    assert_eq!((summary.units[2].copy_ns, summary.units[2].compute_ns), (Some(6), Some(14)));
    assert_eq!(summary.app_latency[0].values(), [700.0, 850.0, 850.0, 850.0]);

    let tasks = (1..=200).rev().map(|ns| task(0, "cpu1", 10..10 + ns)).collect();
    let summary = Summary::of(&Trace { tasks, ..Trace::default() });
    assert_eq!(summary.task_duration[0].values(), [100.0, 180.0, 198.0, 200.0]);
    assert_eq!(summary.task_latency[0].values(), [110.0, 190.0, 208.0, 210.0]);
}

#[test]
fn the_page_holds_each_bar_in_a_lane_of_its_unit() {
    let [page, _] = page_and_picture(&Folder::of(small_run()).trace());
    let packed = page.split("data-trace=\"").nth(1).unwrap().split('"').next().unwrap();
    let (gzip, mut text) = (BASE64_STANDARD.decode(packed).unwrap(), String::new());
    flate2::read::GzDecoder::new(&*gzip).read_to_string(&mut text).unwrap();
    let (_, rows): (Value, Vec<(String, Vec<Value>)>) = serde_json::from_str(&text).unwrap();
    let lanes = rows.iter().flat_map(|(unit, lanes)| {
        lanes.iter().map(move |lane| json!([unit, lane["gap"], lane["length"], lane["instance"]]))
    });
    let expected = json!([
        ["cpu1", [0, 0], [200, 100], [0, null]],
        ["cpu2", [], [], []],
        ["fft1", [200], [600], [0]],
        ["fft1", [400], [600], [1]],
    ]);
    assert_eq!(lanes.collect::<Value>(), expected);
}

#[test]
fn names_stay_text() {
    let named = Task { app_name: HOSTILE.into(), name: HOSTILE.into(), ..task(0, HOSTILE, 10..20) };
    let [page, picture] = page_and_picture(&Folder::of([Record::Task(named)]).trace());
    let panels = vec![Panel { title: HOSTILE.into(), times_ns: vec![vec![0.0]] }];
    let (title, subtitle) = (HOSTILE, HOSTILE);
    let plot = SweepPlot { title, subtitle, policies: &[HOSTILE], periods_us: &[0], panels };
    assert_eq!(page.matches("</script>").count(), 1);
    for text in [&page, &picture, &plot.svg().unwrap()] {
        assert!(text.contains("&lt;/script&gt;&lt;img") && !text.contains("<img"));
    }
    assert!(!(picture + &plot.svg().unwrap()).contains(['\u{1}', '\u{ffff}']));
}

#[test]
fn a_hundred_thousand_tasks_make_small_files() {
    let tasks = (0..100_000_u64).map(|id| {
        let (start, noise) = (100 + id * 500, id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 53);
        let name = ["fft", "zip", "peak"][noise as usize % 3].into();
        Task { id, name, ..task(id / 100, &format!("cpu{}", id % 5), start..start + noise) }
    });
    let [page, picture] = page_and_picture(&Trace { tasks: tasks.collect(), ..Trace::default() });
    assert!(page.len() < 1_000_000 && picture.len() < 300_000, "{} {}", page.len(), picture.len());
}

#[test]
fn the_shortest_and_longest_runs_are_drawn() {
    for span in [10..10, 10..11, 10..u64::MAX] {
        let trace = Trace { tasks: vec![task(u64::MAX, "cpu1", span); 9], ..Trace::default() };
        assert!(page_and_picture(&trace).iter().all(|text| !text.contains("NaN%")));
    }
}

#[test]
fn times_have_three_figures() {
    let shown = [0.0, 999.0, 1234.0, 99_960.0, 999_600.0, 12.34e9].map(duration);
    assert_eq!(shown, ["0 ns", "999 ns", "1.23 µs", "100 µs", "1.00 ms", "12.3 s"]);
}
