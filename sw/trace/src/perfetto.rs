//! Records as events of Chrome's JSON trace format, which Perfetto opens.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::io::{self, Write};
use std::ops::Range;

use serde_json::json;

use crate::lanes::Lanes;
use crate::record::length;
use crate::{About, Detail, Name, Record};

pub(crate) const FILE: &str = "trace.json";
/// What closes the array of events.
pub(crate) const END: &str = "\n]\n";

/// A group of tracks, which the format calls a process.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Group {
    Units = 1,
    Scheduler,
    Applications,
}

/// The format nests whatever overlaps on one thread, so each lane of a track is a thread.
#[derive(Default)]
struct Track {
    lanes: Lanes,
    threads: Vec<usize>,
}

/// The tracks announced so far.
#[derive(Default)]
pub(crate) struct Tracks {
    tracks: HashMap<(Group, Name), Track>,
    threads: usize,
}

impl Tracks {
    /// Opens the array of events.
    pub fn start(about: &About) -> String {
        let groups = [
            (Group::Units, format!("Units ({})", about.timing)),
            (Group::Scheduler, "Scheduler".into()),
            (Group::Applications, "Applications".into()),
        ];
        let events = groups.map(|(group, name)| {
            json!({ "ph": "M", "name": "process_name", "pid": group as u8, "args": { "name": name } })
                .to_string()
        });
        format!("[\n{}", events.join(",\n"))
    }

    pub fn add(&mut self, record: &Record, out: &mut Vec<u8>) -> io::Result<()> {
        match record {
            Record::Task(task) => {
                self.open(Group::Units, &task.unit, &task.name, &task.span_ns, out)?;
                write!(out, r#""app_id":{},"task_id":{},"app":"#, task.app, task.id)?;
                serde_json::to_writer(&mut *out, task.app_name.as_str())?;
                if let Some(Detail { submitted_ns, copy_ns, compute_ns, merged, .. }) = task.detail
                {
                    let wait_ns = length(&(submitted_ns..task.span_ns.start));
                    write!(out, r#","wait_ns":{wait_ns},"copy_ns":{copy_ns}"#)?;
                    write!(out, r#","compute_ns":{compute_ns},"merged":{merged}"#)?;
                }
            }
            Record::Round(round) => {
                self.open(Group::Scheduler, "rounds", "round", &round.span_ns, out)?;
                write!(out, r#""ready":{}"#, round.ready)?;
            }
            Record::App(app) => {
                self.open(Group::Applications, &app.name, &app.name, &app.span_ns, out)?;
                write!(out, r#""app_id":{},"arrival_ns":{}"#, app.id, app.arrival_ns)?;
            }
            Record::Driving(driving) => {
                self.open(Group::Units, &driving.cpu, "driving", &driving.span_ns, out)?;
            }
        }
        write!(out, "}}}}")
    }

    /// Writes an event up to its arguments, after its thread's name if that is new.
    fn open(
        &mut self,
        group: Group,
        track_name: &str,
        name: &str,
        span_ns: &Range<u64>,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let track = self.tracks.entry((group, track_name.into())).or_default();
        let (pid, lane) = (group as u8, track.lanes.place(span_ns));
        if lane == track.threads.len() {
            self.threads += 1;
            // A thread with a process's number would be taken for that process's main thread.
            let tid = Group::Applications as usize + self.threads;
            track.threads.push(tid);
            let args = json!({ "name": track_name });
            let event =
                json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args });
            write!(out, ",\n{event}")?;
        }
        let (tid, ts, dur) = (track.threads[lane], Micros(span_ns.start), Micros(length(span_ns)));
        out.extend(b",\n");
        write!(out, r#"{{"ph":"X","pid":{pid},"tid":{tid},"ts":{ts},"dur":{dur},"name":"#)?;
        serde_json::to_writer(&mut *out, name)?;
        write!(out, r#","args":{{"#)
    }
}

/// Nanoseconds, shown exactly as microseconds.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}
