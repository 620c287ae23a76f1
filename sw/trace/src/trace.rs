//! Reads a run's logs back.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use ferrogate_files::MAX_SETTINGS_MIB;
use indexmap::IndexSet;

use crate::lines::{Fields, Line, TOTAL};
use crate::logs::ABOUT_FILE;
use crate::{About, App, Driving, Error, Round, Task};

/// About four million tasks.
const MAX_LOG_MIB: u64 = 1024;

/// Everything that a run logged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// Its set-up.
    pub about: About,
    /// Its tasks.
    pub tasks: Vec<Task>,
    /// Its scheduling rounds.
    pub rounds: Vec<Round>,
    /// The instances that ended.
    pub apps: Vec<App>,
    /// The CPUs' work for accelerators.
    pub driving: Vec<Driving>,
    /// What is missing from the logs.
    pub warnings: Vec<String>,
}

impl Trace {
    /// Reads the logs of a folder, given it or any of them. A file with another name is read
    /// alone, as a log of tasks.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let logs = [Task::FILE, Round::FILE, App::FILE, Driving::FILE];
        let folder = match path.is_dir() {
            true if !path.join(Task::FILE).exists() => return Err(Error::NoLog(path.into())),
            true => Some(path),
            false => path.parent().filter(|_| logs.iter().any(|log| path.ends_with(log))),
        };
        let mut trace = Self::default();
        let timing = folder.map_or(path.into(), |folder| folder.join(Task::FILE));
        trace.tasks = trace.read_log(&timing)?;
        let Some(first) = trace.tasks.first() else { return Err(Error::NoTasks(timing)) };
        trace.about.timing = match first.detail {
            None => "measured by CEDR".into(),
            Some(_) => format!("of unknown kind, without the run's {ABOUT_FILE}"),
        };

        let beside = |name| folder.map(|folder| folder.join(name)).filter(|path| path.exists());
        if let Some(path) = beside(Round::FILE) {
            trace.rounds = trace.read_log(&path)?;
        }
        if let Some(path) = beside(App::FILE) {
            trace.apps = trace.read_log(&path)?;
        }
        if let Some(path) = beside(Driving::FILE) {
            trace.driving = trace.read_log(&path)?;
        }
        if let Some(path) = beside(ABOUT_FILE) {
            let text = ferrogate_files::read_text(&path, MAX_SETTINGS_MIB)?;
            trace.about = serde_json::from_str(&text).map_err(|cause| Error::Line {
                path,
                line: cause.line(),
                message: cause.to_string(),
            })?;
        }
        Ok(trace)
    }

    fn read_log<L: Line>(&mut self, path: &Path) -> Result<Vec<L>, Error> {
        let bytes = ferrogate_files::read(path, MAX_LOG_MIB)?;
        let text = ferrogate_files::decode(intact(&bytes)).map_err(|cause| cause.at(path))?;
        let mut records = Vec::new();
        for (line, content) in (1..).zip(text.split_inclusive('\n')) {
            if content.trim().is_empty() || content.trim_start().starts_with(TOTAL) {
                continue;
            }
            match L::parse(&Fields::of(content)) {
                Ok(record) => records.push(record),
                // A lone line that makes no sense is more likely another kind of file.
                Err(_) if !content.ends_with('\n') && (line > 1 || L::FILE != Task::FILE) => {
                    self.warnings
                        .push(format!("line {line} of {} is cut short and left out", L::FILE));
                }
                Err(cause) => {
                    let message =
                        format!("{cause}; mend or remove the line if this is a {}", L::FILE);
                    return Err(Error::Line { path: path.into(), line, message });
                }
            }
        }
        if L::FILE == Round::FILE && !text.contains(TOTAL) {
            self.warnings.push("the run was stopped early, or is still going".into());
        }
        Ok(records)
    }

    /// From the first task's start to the last one's stop.
    pub(crate) fn span_ns(&self) -> Range<u64> {
        let spans = self.tasks.iter().map(|task| task.span_ns.clone());
        spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    }

    /// What each unit did: first those of the set-up, then any others by name and number.
    pub(crate) fn units(&self) -> Vec<Unit<'_>> {
        let named = self.tasks.iter().map(|task| &task.unit);
        let seen: BTreeSet<_> = (named.chain(self.driving.iter().map(|driving| &driving.cpu)))
            .map(|name| (name.trim_end_matches(char::is_numeric), name.len(), name.as_str()))
            .collect();
        let listed = self.about.units.iter().map(String::as_str);
        let names: IndexSet<_> = listed.chain(seen.into_iter().map(|(.., name)| name)).collect();

        let mut units: Vec<_> = names.iter().map(|name| Unit { name, ..Unit::default() }).collect();
        let index = |name: &str| names.get_index_of(name).expect("it was seen above");
        for task in &self.tasks {
            units[index(&task.unit)].tasks.push(task);
        }
        let run = self.span_ns();
        for Driving { cpu, span_ns } in &self.driving {
            let [start, end] =
                [span_ns.start, span_ns.end].map(|ns| ns.max(run.start).min(run.end));
            units[index(cpu)].driving.push(start..end);
        }
        units
    }

    /// The workload, as in "lane-detection, radar × 5".
    pub(crate) fn title(&self) -> String {
        let mut instances = BTreeMap::<_, BTreeSet<_>>::new();
        for task in &self.tasks {
            instances.entry(&task.app_name).or_default().insert(task.app);
        }
        let series = instances.into_iter().map(|(name, ids)| match ids.len() {
            1 => name.to_string(),
            count => format!("{name} × {count}"),
        });
        series.collect::<Vec<_>>().join(", ")
    }
}

/// One unit's part of a trace.
#[derive(Default)]
pub(crate) struct Unit<'a> {
    pub name: &'a str,
    pub tasks: Vec<&'a Task>,
    /// Clipped to the makespan.
    pub driving: Vec<Range<u64>>,
}

/// A log without what a power cut can leave at its end: zeros, and part of a character.
fn intact(log: &[u8]) -> &[u8] {
    let log = &log[..log.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
    match str::from_utf8(log) {
        Err(error) if error.error_len().is_none() => &log[..error.valid_up_to()],
        _ => log,
    }
}
