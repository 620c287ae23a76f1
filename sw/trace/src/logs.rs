//! Writes a run's logs while it goes on.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender, TryRecvError};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;
use std::{iter, mem, panic};

use atomic_write_file::AtomicWriteFile;

use crate::lines::{Line, TOTAL, start_ns};
use crate::perfetto::{self, Tracks};
use crate::{About, App, Driving, Error, Record, Round, Task, Totals, folder};

pub(crate) const ABOUT_FILE: &str = "about.json";
/// The most records that wait for the writer. A run that outpaces it waits too.
const BACKLOG: usize = 8192;
/// Waking the writer is a system call, so the run does it only once in this many records.
const WAKE_EVERY: usize = BACKLOG / 4;
const FLUSH_PERIOD: Duration = Duration::from_millis(250);
const FLUSH_BYTES: usize = 1 << 18;
/// Sorting takes as much memory, and a board has little. That is about half a million tasks.
const MAX_SORTED_BYTES: u64 = 128 << 20;

/// The open logs of one run.
pub struct Logs {
    tasks: Log,
    rounds: Log,
    apps: Log,
    driving: Log,
    trace: Log,
    tracks: Tracks,
    totals: Totals,
    last_start_ns: u64,
    is_in_order: bool,
    _lock: File,
}

impl Logs {
    /// The names of the files that it writes.
    pub const FILES: [&str; 6] =
        [Task::FILE, Round::FILE, App::FILE, Driving::FILE, perfetto::FILE, ABOUT_FILE];

    /// Starts the logs in a folder that exists, in place of those of a run that has ended.
    pub fn create(folder: &Path, about: &About) -> Result<Self, Error> {
        let lock = folder::take(folder)?;
        let log = |name| Log::create(folder.join(name), "", "");
        let path = folder.join(ABOUT_FILE);
        write_about(&path, about).map_err(Error::writing(&path))?;
        Ok(Self {
            tasks: log(Task::FILE)?,
            rounds: log(Round::FILE)?,
            apps: log(App::FILE)?,
            driving: log(Driving::FILE)?,
            trace: Log::create(folder.join(perfetto::FILE), &Tracks::start(about), perfetto::END)?,
            tracks: Tracks::default(),
            totals: Totals::default(),
            last_start_ns: 0,
            is_in_order: true,
            _lock: lock,
        })
    }

    /// Calls `run` with a function that logs a record, and then completes the logs.
    pub fn record<T>(
        self,
        run: impl FnOnce(&mut (dyn FnMut(Record) + Send)) -> T,
    ) -> Result<T, Error> {
        let (recorder, writer) = self.start(|_| ());
        let result = run(&mut move |record| recorder.log(record));
        writer.finish().map(|_| result)
    }

    /// Starts a thread that formats the records, and writes whole lines several times a second.
    /// If it fails, it calls `on_failure` and takes no more.
    pub fn start(self, on_failure: fn(&Error)) -> (Recorder, Writer) {
        let (records, receiver) = mpsc::sync_channel(BACKLOG);
        let writer = thread::spawn(move || self.write(&receiver).inspect_err(on_failure));
        (Recorder { records, sent: Cell::new(0), writer: writer.thread().clone() }, Writer(writer))
    }

    fn write(mut self, records: &Receiver<Record>) -> Result<Totals, Error> {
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
        self.flush()?;
        if !self.is_in_order {
            sort_by_start(&self.tasks.path).map_err(Error::writing(&self.tasks.path))?;
        }
        Ok(self.totals)
    }

    fn add(&mut self, record: &Record) -> Result<(), Error> {
        self.totals.add(record);
        match record {
            Record::Task(task) => {
                self.is_in_order &=
                    mem::replace(&mut self.last_start_ns, task.span_ns.start) <= task.span_ns.start;
                self.tasks.add_line(task)
            }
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

/// Queues records for a [`Writer`]. Each thread needs its own clone.
#[derive(Clone)]
pub struct Recorder {
    records: SyncSender<Record>,
    sent: Cell<usize>,
    writer: Thread,
}

impl Recorder {
    /// Waits only if the writer is far behind.
    pub fn log(&self, record: Record) {
        // This fails only once the writer has, which has its own ways to say so.
        let _ = self.records.send(record);
        self.sent.update(|sent| (sent + 1) % WAKE_EVERY);
        if self.sent.get() == 0 {
            self.writer.unpark();
        }
    }
}

/// The thread that writes the logs.
pub struct Writer(JoinHandle<Result<Totals, Error>>);

impl Writer {
    /// Waits until every [`Recorder`] has been dropped, and the logs are complete.
    pub fn finish(self) -> Result<Totals, Error> {
        self.0.thread().unpark();
        self.0.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
    }
}

fn write_about(path: &Path, about: &About) -> io::Result<()> {
    let mut file = AtomicWriteFile::open(path)?;
    file.write_all(format!("{:#}\n", serde_json::json!(about)).as_bytes())?;
    file.commit()
}

/// Puts the tasks, which were written as they ended, in CEDR's order.
fn sort_by_start(path: &Path) -> io::Result<()> {
    if path.metadata()?.len() > MAX_SORTED_BYTES {
        return Ok(());
    }
    let text = fs::read_to_string(path)?;
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.sort_by_cached_key(|line| start_ns(line));
    let mut sorted = BufWriter::new(AtomicWriteFile::open(path)?);
    lines.iter().try_for_each(|line| sorted.write_all(line.as_bytes()))?;
    sorted.into_inner()?.commit()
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
        // The old log may be a link to a copy that is meant to be kept.
        if path.is_file() {
            fs::remove_file(&path).map_err(Error::writing(&path))?;
        }
        let file = File::create(&path).map_err(Error::writing(&path))?;
        let mut log = Self { path, file, pending: header.into(), trailer };
        log.flush().map(|()| log)
    }

    fn add(&mut self, fill: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Result<(), Error> {
        fill(&mut self.pending).map_err(Error::writing(&self.path))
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
            .map_err(Error::writing(&self.path))
    }
}
