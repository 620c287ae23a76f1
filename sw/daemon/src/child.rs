//! The life of an instance's process.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::fs::File;
use std::hint::black_box;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, process, ptr};

use ferrogate_instance::wire::{self, Said};
use ferrogate_instance::{Dispatcher, Seat, Setup, Shared};
use ferrogate_runtime::{Context, remote};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use nix::unistd::{dup2_stderr, dup2_stdout};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, getppid, set_parent_process_death_signal, setpgid, setrlimit,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Guest;
use crate::protocol::Program;
use crate::warmth::Warmth;

/// Runs the built-in application of that name, with those settings, as that instance of its series.
pub type RunBuiltIn = fn(&str, &str, usize, &Context) -> Finding;

/// What an instance has to say, beyond its exit status.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Finding {
    /// For people.
    pub summary: Option<String>,
    /// For scripts.
    pub values: Map<String, Value>,
    /// What went wrong, if anything did.
    pub error: Option<String>,
}

impl Finding {
    /// That of an instance that could not do its work.
    pub fn failure(cause: impl ToString) -> Self {
        Self { error: Some(cause.to_string()), ..Self::default() }
    }
}

/// The daemon's first message: the program, the instance's position in its series, and its folder
/// if it is a [`Guest`].
pub(crate) type Start = (Program, usize, Option<PathBuf>);

type Main = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

static SEAT: OnceLock<&Seat> = OnceLock::new();

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static environ: *mut *mut c_char;
}

/// CEDR's applications count on their host for the mathematical functions.
pub(crate) fn load_mathematics() -> io::Result<()> {
    // SAFETY: it is part of the C library.
    let library = unsafe { Library::open(Some("libm.so.6"), RTLD_LAZY | RTLD_GLOBAL) };
    library.map(std::mem::forget).map_err(io::Error::other)
}

/// Waits to be given a program, and runs it.
pub(crate) fn live(
    nursery: Pid,
    setup: &'static Setup,
    warmth: &Warmth,
    socket: UnixStream,
    journal: OwnedFd,
    built_in: RunBuiltIn,
) -> ! {
    let started = (|| {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        if getppid() != Some(nursery) {
            return Err(io::ErrorKind::NotFound.into());
        }
        // Ending its group then ends whatever it has started.
        setpgid(None, None)?;
        let dispatcher = Dispatcher::new(Seat::new(setup, socket, Shared::open(&{ journal })?));
        // One that has work already is quicker to fault in only what it uses.
        if rustix::io::ioctl_fionread(&dispatcher.seat.socket) == Ok(0) {
            warmth.spread();
            dispatcher.seat.rehearse();
        }
        dash::attach(dispatcher);
        SEAT.get_or_init(|| &dispatcher.seat);
        // SAFETY: it may run at any exit. Being the first, it runs after the application's own.
        unsafe { libc::atexit(leave) };
        io::Result::Ok((dispatcher, wire::receive::<Start>(&dispatcher.seat.socket)?))
    })();
    let Ok((dispatcher, (program, number, folder))) = started else { process::exit(1) };

    let conclude = |finding: Finding| {
        dispatcher.seat.say([Said::Answer(serde_json::json!(finding).to_string())]);
        c_int::from(finding.error.is_some())
    };
    if let Some(Err(cause)) = folder.as_deref().map(move_into) {
        process::exit(conclude(Finding::failure(format!("it cannot use its folder: {cause}"))));
    }
    dispatcher.seat.begin();
    let status = match program {
        Program::Library { path, counted_barriers, .. } => {
            if counted_barriers {
                dash::dash_use_counted_barriers();
            }
            load(&path).map_or_else(|cause| conclude(Finding::failure(cause)), call_main)
        }
        Program::BuiltIn { name, settings } => {
            let found =
                remote::run_on(dispatcher, |context| built_in(&name, &settings, number, context));
            // The exit below flushes only C's streams.
            let _ = io::stdout().flush();
            conclude(found.unwrap_or_else(Finding::failure))
        }
    };
    dispatcher.drain();
    // SAFETY: the process ends as a C program does. Rust's own tidying up would only cost time.
    unsafe { libc::exit(status) }
}

/// Runs as the process exits, however it came to.
extern "C" fn leave() {
    // SAFETY: the stream outlasts every handler.
    unsafe { libc::fflush(stdout) };
    SEAT.get().inspect(|seat| seat.end());
}

fn move_into(folder: &Path) -> io::Result<()> {
    dup2_stdout(File::create(folder.join("stdout"))?)?;
    dup2_stderr(File::create(folder.join("stderr"))?)?;
    let limit = Some(Guest::MAX_FILE_BYTES);
    setrlimit(Resource::Fsize, Rlimit { current: limit, maximum: limit })?;
    env::set_current_dir(folder.join(Guest::FILES))
}

fn load(path: &Path) -> Result<Main, libloading::Error> {
    // SAFETY: whatever its code does, it does to a process of its own. It is never unloaded.
    unsafe {
        // Lazily, since applications keep references that they never use.
        let library = Library::open(Some(path), RTLD_LAZY)?;
        let main = *library.get::<Main>(b"main\0")?;
        library.into_raw();
        Ok(main)
    }
}

/// Leaves a gap on the stack, so that what follows does not overwrite the frame of `main` while
/// calls that it did not wait for still use it.
#[inline(never)]
fn call_main(main: Main) -> c_int {
    let gap = MaybeUninit::<[u8; 8192]>::uninit();
    let name = c"cedr_app".to_owned().into_raw();
    let arguments = Box::leak(Box::new([name, ptr::null_mut()]));
    black_box(&gap);
    // SAFETY: these are the arguments of a C program, and they last as long as the process.
    let status = unsafe { main(1, arguments.as_mut_ptr(), environ) };
    black_box(&gap);
    status
}
