//! One life of either daemon, in a folder of its own.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use ferrogate_trace::Trace;
use regex_lite::Regex;
use serde_json::json;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use crate::tools::{repository, run};

/// The time that each daemon gets to settle. CEDR's cannot be asked whether it is ready.
const START_TIME: Duration = Duration::from_millis(300);
const IDLE_TIME: Duration = Duration::from_secs(2);
const RUN_TIMEOUT: Duration = Duration::from_secs(300);
const KERNELS: &str = "libdash-rt/libdash-rt.so";

#[derive(Clone, Copy, PartialEq)]
pub enum Daemon {
    Cedr,
    /// On this platform. Any but `cpu` has an FFT and a ZIP.
    Ours(&'static str),
}

/// CEDR's build folder.
pub struct Build {
    folder: PathBuf,
    /// Holds `dash_bench.so`.
    compiled: TempDir,
}

pub struct Trial {
    folder: TempDir,
    daemon: Child,
}

impl Build {
    pub fn open(folder: &Path, dash_bench: &Path) -> Result<Self> {
        for name in ["cedr", "sub_dag", "kill_daemon", KERNELS] {
            ensure!(
                folder.join(name).exists(),
                "{} has no {name}; name CEDR's build folder",
                folder.display()
            );
        }
        let (shell, compiled) = (Shell::new()?, tempfile::tempdir()?);
        let (include, app) =
            (repository().join("sw/dash/include"), compiled.path().join("dash_bench.so"));
        run(cmd!(shell, "cc -I {include} -shared -fPIC {dash_bench} -o {app}"))
            .context("see --dash-bench")?;
        Ok(Self { folder: folder.canonicalize()?, compiled })
    }

    /// The file whose name matches `pattern`.
    pub fn find(&self, pattern: &str) -> Result<Option<PathBuf>> {
        let pattern = Regex::new(pattern)?;
        let mut files = fs::read_dir(&self.compiled)?.chain(fs::read_dir(&self.folder)?).flatten();
        Ok(files
            .find(|file| pattern.is_match(&file.file_name().to_string_lossy()))
            .map(|file| file.path()))
    }

    /// Runs instances of `app` that are all due at once.
    pub fn run(
        &self,
        daemon: Daemon,
        workers: usize,
        app: &Path,
        instances: usize,
        job: &str,
    ) -> Result<Trial> {
        let mut trial = self.start(daemon, workers, job)?;
        let mut submit = self.command(trial.folder.path(), daemon, "sub_dag", "submit")?;
        match daemon {
            Daemon::Cedr => submit.arg("-a").arg(app).args(["-n", &instances.to_string()]),
            Daemon::Ours(_) => submit.arg(app).args(["--instances", &instances.to_string()]),
        };
        ensure!(submit.output()?.status.success(), "{submit:?} failed");
        trial.finish().map(|()| trial)
    }

    /// The cores that a daemon with one worker, and all its processes, take with nothing to do.
    pub fn idle_share(&self, daemon: Daemon) -> Result<f64> {
        let mut trial = self.start(daemon, 1, "")?;
        let before = cpu_seconds(trial.daemon.id())?;
        thread::sleep(IDLE_TIME);
        let share = (cpu_seconds(trial.daemon.id())? - before) / IDLE_TIME.as_secs_f64();
        self.command(trial.folder.path(), daemon, "kill_daemon", "stop")?.output()?;
        trial.finish().map(|()| share)
    }

    fn start(&self, daemon: Daemon, workers: usize, job: &str) -> Result<Trial> {
        let folder = tempfile::tempdir()?;
        let path = |name: &str| folder.path().join(name);
        ["input", "image.png"]
            .into_iter()
            .try_for_each(|name| symlink(self.folder.join(name), path(name)))?;
        fs::create_dir(path("output"))?;
        fs::write(path("bench.cfg"), job)?;
        let accelerators = usize::from(![Daemon::Cedr, Daemon::Ours("cpu")].contains(&daemon));
        let config = json!({
            "Worker Threads": { "cpu": workers, "fft": accelerators, "zip": accelerators },
            "Features": { "Exit When Idle": true },
            "DASH Binary Paths": [self.folder.join(KERNELS)],
        });
        fs::write(path("config.json"), config.to_string())?;

        let mut command = self.command(folder.path(), daemon, "cedr", "daemon")?;
        if let Daemon::Ours(platform) = daemon {
            command.args(["--platform", platform]);
        }
        let output = File::create(path(Trial::OUTPUT))?;
        command
            .args(["-c", "config.json", "-l", "NONE"])
            .stdout(output.try_clone()?)
            .stderr(output);
        let trial = Trial { daemon: command.spawn()?, folder };
        thread::sleep(START_TIME);
        Ok(trial)
    }

    /// CEDR's program, or our subcommand.
    fn command(
        &self,
        folder: &Path,
        daemon: Daemon,
        program: &str,
        subcommand: &str,
    ) -> Result<Command> {
        let mut command = match daemon {
            Daemon::Cedr => Command::new(self.folder.join(program)),
            Daemon::Ours(_) => Command::new(env::current_exe()?),
        };
        command.args((daemon != Daemon::Cedr).then_some(subcommand));
        command
            .env("FERROGATE_SOCKET", folder.join("socket"))
            .env_remove("BENCH")
            .current_dir(folder);
        Ok(command)
    }
}

impl Trial {
    /// All that the daemon and its applications printed.
    pub const OUTPUT: &str = "printed.txt";

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn text(&self, name: &str) -> Result<String> {
        fs::read_to_string(self.path(name)).with_context(|| format!("the run left no {name}"))
    }

    pub fn turnaround_us(&self) -> Result<f64> {
        let apps = Trace::read(&self.path("log_dir/experiment0"))?.apps;
        let arrival = apps.iter().map(|app| app.arrival_ns).min();
        let ends = arrival.zip(apps.iter().map(|app| app.span_ns.end).max());
        ends.map(|(first, last)| (last - first) as f64 / 1e3).context("no instance has ended")
    }

    /// The number after `key=`.
    pub fn printed(&self, key: &str) -> Result<f64> {
        let text = self.text(Self::OUTPUT)?;
        let figure =
            text.split_whitespace().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
        Ok(figure.with_context(|| format!("{key} is missing from:\n{text}"))?.parse()?)
    }

    fn finish(&mut self) -> Result<()> {
        let began = Instant::now();
        while self.daemon.try_wait()?.is_none() {
            ensure!(began.elapsed() < RUN_TIMEOUT, "a daemon has not ended after {RUN_TIMEOUT:?}");
            thread::sleep(Duration::from_millis(50));
        }
        ensure!(self.daemon.wait()?.success(), "a daemon failed:\n{}", self.text(Self::OUTPUT)?);
        Ok(())
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        // It has ended, unless something failed.
        let _ = self.daemon.kill().and_then(|()| self.daemon.wait());
    }
}

/// Of every thread of a process and of its descendants.
fn cpu_seconds(process: u32) -> Result<f64> {
    let mut seconds = 0.0;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let running = fs::read_to_string(thread?.path().join("schedstat"))?;
        seconds += running.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9;
    }
    for other in fs::read_dir("/proc")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
    {
        let status = fs::read_to_string(format!("/proc/{other}/status")).unwrap_or_default();
        if status.contains(&format!("\nPPid:\t{process}\n")) {
            seconds += cpu_seconds(other)?;
        }
    }
    Ok(seconds)
}
