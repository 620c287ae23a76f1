//! Writes a run's logs while it goes on.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::Duration;
use std::{iter, panic, thread};

use crate::lines::{Line, TOTAL};
use crate::perfetto::{self, Tracks};
use crate::{About, App, Driving, Error, Record, Round, Task, Totals};

pub(crate) const ABOUT_FILE: &str = "about.json";
/// The most records that wait for the writer. A run that outpaces it waits too.
const BACKLOG: usize = 8192;
/// Waking the writer is a system call, so the run does it only once in this many records.
const WAKE_EVERY: usize = BACKLOG / 4;
const FLUSH_PERIOD: Duration = Duration::from_millis(250);
const FLUSH_BYTES: usize = 1 << 18;

/// Makes `parent/experimentN` with the lowest free N, as CEDR does.
pub fn new_experiment(parent: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(parent).map_err(|cause| Error::Write(parent.into(), cause))?;
    let mut number = 0;
    loop {
        let folder = parent.join(format!("experiment{number}"));
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(cause) => return Err(Error::Write(folder, cause)),
        }
    }
}

/// The open logs of one run.
pub struct Logs {
    tasks: Log,
    rounds: Log,
    apps: Log,
    driving: Log,
    trace: Log,
    tracks: Tracks,
    totals: Totals,
}

impl Logs {
    /// Starts the logs in a folder that exists, in place of any that it holds.
    pub fn create(folder: &Path, about: &About) -> Result<Self, Error> {
        let log = |name| Log::create(folder.join(name), "", "");
        Log::create(folder.join(ABOUT_FILE), &format!("{:#}\n", serde_json::json!(about)), "")?;
        Ok(Self {
            tasks: log(Task::FILE)?,
            rounds: log(Round::FILE)?,
            apps: log(App::FILE)?,
            driving: log(Driving::FILE)?,
            trace: Log::create(folder.join(perfetto::FILE), &Tracks::start(about), perfetto::END)?,
            tracks: Tracks::default(),
            totals: Totals::default(),
        })
    }

    /// Calls `run` with a function that logs a record. That only queues it: another thread does
    /// the formatting, and writes whole lines several times a second.
    pub fn record<T>(
        self,
        run: impl FnOnce(&mut (dyn FnMut(Record) + Send)) -> T,
    ) -> Result<T, Error> {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(BACKLOG);
            let writer = scope.spawn(move || self.write(&receiver));
            let (sleeper, mut sent) = (writer.thread(), 0_usize);
            let result = run(&mut move |record| {
                // This fails only once the writer has, whose error is returned below.
                let _ = sender.send(record);
                sent = (sent + 1) % WAKE_EVERY;
                if sent == 0 {
                    sleeper.unpark();
                }
            });
            sleeper.unpark();
            writer.join().unwrap_or_else(|cause| panic::resume_unwind(cause)).map(|()| result)
        })
    }

    fn write(mut self, records: &Receiver<Record>) -> Result<(), Error> {
        loop {
            match records.try_recv() {
                Ok(first) => {
                    // Taken in bulk, so that a run that has to wait is not woken for each record.
                    let rest: Vec<_> = records.try_iter().take(BACKLOG).collect();
                    iter::once(&first).chain(&rest).try_for_each(|record| self.add(record))?;
                }
                Err(TryRecvError::Empty) => {
                    self.flush()?;
                    thread::park_timeout(FLUSH_PERIOD);
                }
                Err(TryRecvError::Disconnected) => break,
            }
        }
        let (ready, ns) = (self.totals.ready_tasks, self.totals.scheduling_ns);
        self.rounds
            .add(|out| write!(out, "{TOTAL}: {ready}, total_scheduling_overhead: {ns} ns"))?;
        self.flush()
    }

    fn add(&mut self, record: &Record) -> Result<(), Error> {
        self.totals.add(record);
        match record {
            Record::Task(task) => self.tasks.add_line(task),
            Record::Round(round) => self.rounds.add_line(round),
            Record::App(app) => self.apps.add_line(app),
            Record::Driving(driving) => self.driving.add_line(driving),
        }?;
        self.trace.add(|out| self.tracks.add(record, out))?;
        if self.trace.pending.len() < FLUSH_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let Self { tasks, rounds, apps, driving, trace, .. } = self;
        [tasks, rounds, apps, driving, trace].into_iter().try_for_each(Log::flush)
    }
}

/// A file that is complete after each write.
struct Log {
    path: PathBuf,
    file: File,
    pending: Vec<u8>,
    /// Ends each write, and is overwritten by the next.
    trailer: &'static str,
}

impl Log {
    fn create(path: PathBuf, header: &str, trailer: &'static str) -> Result<Self, Error> {
        let file = File::create(&path).map_err(|cause| Error::Write(path.clone(), cause))?;
        let mut log = Self { path, file, pending: header.into(), trailer };
        log.flush().map(|()| log)
    }

    fn add(&mut self, fill: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<(), Error> {
        fill(&mut self.pending).map_err(|cause| Error::Write(self.path.clone(), cause))
    }

    fn add_line(&mut self, line: &impl Line) -> Result<(), Error> {
        self.add(|out| writeln!(out, "{line}"))
    }

    fn flush(&mut self) -> Result<(), Error> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.pending.extend(self.trailer.as_bytes());
        let written = self.file.write_all(&self.pending);
        self.pending.clear();
        written
            .and_then(|()| self.file.seek_relative(-(self.trailer.len() as i64)))
            .map_err(|cause| Error::Write(self.path.clone(), cause))
    }
}
