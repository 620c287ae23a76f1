//! The daemon's messages. A thread of their own writes them, so that a reader who stops reading
//! holds up nothing else.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::BorrowedFd;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use clap::ValueEnum;
use log::{LevelFilter, Log, Metadata, Record};

/// The most lines that wait to be written. Any more are left out, and counted.
const MAX_QUEUED: usize = 100_000;
/// How long a daemon that is ending waits for a reader who takes nothing.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Level {
    None,
    Fatal,
    Error,
    Warn,
    Info,
    Debug,
    Verbose,
}

pub struct Logger {
    lines: Sender<String>,
    queued: AtomicUsize,
    left_out: AtomicUsize,
}

impl Logger {
    pub fn start(level: Level, output: BorrowedFd) -> io::Result<&'static Self> {
        let (mut output, (lines, queue)) =
            (File::from(output.try_clone_to_owned()?), mpsc::channel());
        let logger = &*Box::leak(Box::new(Self { lines, queued: 0.into(), left_out: 0.into() }));
        thread::Builder::new().spawn(move || {
            for mut line in queue {
                if let count @ 1.. = logger.left_out.swap(0, Relaxed) {
                    line += &format!(
                        "WARN  {count} messages were not read in time, and are left out\n"
                    );
                }
                // The daemon outlives its reader.
                let _ = output.write_all(line.as_bytes());
                logger.queued.fetch_sub(1, Relaxed);
            }
        })?;
        // A program that calls this from Rust may have a logger already.
        if log::set_logger(logger).is_ok() {
            log::set_max_level(match level {
                Level::None | Level::Fatal => LevelFilter::Off,
                Level::Error => LevelFilter::Error,
                Level::Warn => LevelFilter::Warn,
                Level::Info => LevelFilter::Info,
                Level::Debug => LevelFilter::Debug,
                Level::Verbose => LevelFilter::Trace,
            });
        }
        Ok(logger)
    }

    /// Waits until every line is written. False if the reader has stopped taking them.
    pub fn drain(&self) -> bool {
        const POLL: Duration = Duration::from_millis(1);
        let (mut queued, mut stalled) = (self.queued.load(Relaxed), Duration::ZERO);
        while queued > 0 && stalled < FLUSH_TIMEOUT {
            thread::sleep(POLL);
            let before = std::mem::replace(&mut queued, self.queued.load(Relaxed));
            stalled = if queued == before { stalled + POLL } else { Duration::ZERO };
        }
        queued == 0
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("ferrogate")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        if self.queued.load(Relaxed) < MAX_QUEUED {
            self.queued.fetch_add(1, Relaxed);
            let _ = self.lines.send(format!("{:5} {}\n", record.level(), record.args()));
        } else {
            self.left_out.fetch_add(1, Relaxed);
        }
    }

    fn flush(&self) {}
}
