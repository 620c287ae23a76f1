//! The process that forks the instances.
//!
//! It has a single thread, so its children may do anything. It reaps one only when asked, so that
//! no process id that the daemon holds can pass to a stranger.

#![allow(unsafe_code)]

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};

use ferrogate_instance::Setup;
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::unistd::{ForkResult, fork};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::{Pid, Resource, Rlimit, WaitOptions, getrlimit, setrlimit, setsid, waitpid};

use crate::child::{self, RunBuiltIn};
use crate::warmth::Warmth;

/// A request is a number: this with two files, or else a process to reap. The answer is the new
/// process or the wait status, or else a negated error number.
const FORK: i32 = 0;
const FILES_SPACE: usize = rustix::cmsg_space!(ScmRights(2));

/// The daemon's end of its link to the nursery. Dropping it ends every instance.
pub struct Nursery {
    pub(crate) setup: &'static Setup,
    socket: UnixStream,
}

impl Nursery {
    /// Forks it. This fails if the program has started a thread.
    pub fn fork(setup: Setup, built_in: RunBuiltIn) -> io::Result<Self> {
        if std::fs::read_dir("/proc/self/task")?.count() > 1 {
            return Err(io::Error::other("a daemon must start before any thread does"));
        }
        let (setup, (socket, requests)) = (&*Box::leak(Box::new(setup)), UnixStream::pair()?);
        // SAFETY: there is no other thread.
        if unsafe { fork() }?.is_child() {
            drop(socket);
            process::exit(serve(requests, setup, built_in).is_err().into());
        }
        // The daemon holds three files for each instance.
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
        Ok(Self { setup, socket })
    }

    /// Forks an instance, which gets its end of a socket and its journal's file.
    pub(crate) fn spawn(&self, socket: &UnixStream, journal: &OwnedFd) -> io::Result<Pid> {
        let (files, mut space) =
            ([socket.as_fd(), journal.as_fd()], [MaybeUninit::uninit(); FILES_SPACE]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(&files));
        sendmsg(
            &self.socket,
            &[IoSlice::new(&FORK.to_ne_bytes())],
            &mut control,
            SendFlags::NOSIGNAL,
        )?;
        Pid::from_raw(self.answer()?).ok_or(io::ErrorKind::InvalidData.into())
    }

    /// Gives the status of an instance that has ended.
    pub(crate) fn reap(&self, process: Pid) -> io::Result<ExitStatus> {
        (&self.socket).write_all(&process.as_raw_pid().to_ne_bytes())?;
        self.answer().map(ExitStatus::from_raw)
    }

    fn answer(&self) -> io::Result<i32> {
        let mut bytes = [0; 4];
        (&self.socket).read_exact(&mut bytes)?;
        match i32::from_ne_bytes(bytes) {
            error @ ..0 => Err(io::Error::from_raw_os_error(-error)),
            answer => Ok(answer),
        }
    }
}

fn serve(mut requests: UnixStream, setup: &'static Setup, built_in: RunBuiltIn) -> io::Result<()> {
    // A terminal's Ctrl-C is for the daemon, which lets the instances finish.
    setsid()?;
    for kind in [Signal::SIGPIPE, Signal::SIGSEGV, Signal::SIGBUS] {
        // SAFETY: this installs no handler. It removes Rust's, which C programs do not expect.
        unsafe { signal(kind, SigHandler::SigDfl) }?;
    }
    child::load_mathematics()?;
    let warmth = Warmth::prepare()?;
    let parent = rustix::process::getpid();
    while let Some((request, files)) = receive(&requests)? {
        let answer = match <[OwnedFd; 2]>::try_from(files) {
            // SAFETY: this process never starts a thread.
            Ok([socket, journal]) => match unsafe { fork() } {
                Ok(ForkResult::Parent { child }) => child.as_raw(),
                Ok(ForkResult::Child) => {
                    drop(requests);
                    child::live(parent, setup, &warmth, socket.into(), journal, built_in)
                }
                Err(cause) => -(cause as i32),
            },
            Err(_) if request == FORK => -rustix::io::Errno::MFILE.raw_os_error(),
            Err(_) => match waitpid(Pid::from_raw(request), WaitOptions::empty()) {
                Ok(ended) => ended.map_or(0, |(_, status)| status.as_raw()),
                Err(cause) => -cause.raw_os_error(),
            },
        };
        requests.write_all(&answer.to_ne_bytes())?;
    }
    Ok(())
}

fn receive(requests: &UnixStream) -> io::Result<Option<(i32, Vec<OwnedFd>)>> {
    let (mut bytes, mut space) = ([0; 4], [MaybeUninit::uninit(); FILES_SPACE]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received = recvmsg(
        requests,
        &mut [IoSliceMut::new(&mut bytes)],
        &mut control,
        RecvFlags::CMSG_CLOEXEC,
    )?;
    let files = match control.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(files)) => files.collect(),
        _ => Vec::new(),
    };
    Ok((received.bytes > 0).then_some((i32::from_ne_bytes(bytes), files)))
}
