//! A program that is loaded into this process, and the conditions that C programs count on.

#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::hint::black_box;
use std::io::{self, Write};
use std::path::Path;
use std::ptr;

use ferrogate_kernels::fft;
use ferrogate_runtime::tasks::Direction;
use ferrogate_runtime::{Complex32, Context};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};

use crate::Report;
use crate::protocol::{BuiltIn, Program};

/// Reads a built-in application's inputs, or says why it cannot.
pub type LoadBuiltIn = fn(&BuiltIn) -> Result<RunBuiltIn, String>;
/// Runs a built-in application as that instance of its series.
pub type RunBuiltIn = Box<dyn Fn(usize, &Context) -> Report>;

/// It unwinds if it ends in `pthread_exit`.
pub(crate) type Main =
    unsafe extern "C-unwind" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;

pub(crate) enum Application {
    Library(Main),
    BuiltIn(RunBuiltIn),
}

impl Application {
    pub fn load(program: &Program, load_built_in: LoadBuiltIn) -> Result<Self, String> {
        match program {
            Program::BuiltIn(built_in) => load_built_in(built_in).map(Self::BuiltIn),
            Program::Library { path, counted_barriers, .. } => {
                if *counted_barriers {
                    dash::dash_use_counted_barriers();
                }
                find_main(path).map(Self::Library).map_err(|cause| cause.to_string())
            }
        }
    }
}

/// Does what every application needs, and what each would otherwise repeat.
pub(crate) fn prepare() -> io::Result<()> {
    // SAFETY: it is part of the C library. CEDR's applications use it and do not link against it.
    let libm = unsafe { Library::open(Some("libm.so.6"), RTLD_LAZY | RTLD_GLOBAL) };
    libm.map_err(io::Error::other)?.into_raw();
    // Planning a transform takes far longer than doing it.
    for points in (1..=12).map(|stages| 1 << stages) {
        for direction in [Direction::Forward, Direction::Inverse] {
            fft::transform(direction, points, &mut vec![Complex32::ZERO; points]);
        }
    }
    Ok(())
}

/// Writes out what C and Rust have buffered.
pub(crate) fn flush_output() {
    let _ = io::stdout().flush();
    // SAFETY: null means every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
}

fn find_main(path: &Path) -> Result<Main, libloading::Error> {
    // SAFETY: whatever its code does, it does to a process of its own. It is never unloaded.
    unsafe {
        // Lazily, since applications keep references that they never use.
        let library = Library::open(Some(path), RTLD_LAZY)?;
        let main = *library.get::<Main>(b"main\0")?;
        library.into_raw();
        Ok(main)
    }
}

/// Takes up the heap's free space, so that `malloc` goes on with new memory as it does in a new
/// process. CEDR's radar reads memory that it never wrote, and is right only if that holds zeros.
pub(crate) fn retire_used_heap() {
    // SAFETY: these only allocate, and release what is free.
    unsafe {
        libc::malloc_trim(0);
        let used = 1..libc::sbrk(0).addr();
        while used.contains(&black_box(libc::malloc(1)).addr()) {}
    }
}
