//! The asking end of a connection.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::socket::{getsockopt, sockopt};

use crate::Error;
use crate::protocol::{self, Ended, Request, Response, Series, Status};

/// Scripts start a daemon in the background and use it on their next line.
const START_TIMEOUT: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(5);
/// How often a client that hears nothing looks whether the daemon has been suspended.
const SUSPENSION_POLL: Duration = Duration::from_secs(1);

/// A connection to a daemon, good for one request.
pub struct Client {
    stream: BufReader<UnixStream>,
    /// The daemon's process.
    pid: u32,
    warn: fn(String),
}

impl Client {
    /// Connects to the daemon on `socket`, which may be just starting. One that is suspended is
    /// refused, and if that happens later the client calls `warn` and goes on waiting.
    pub fn connect(socket: &Path, warn: fn(String)) -> Result<Self, Error> {
        let began = Instant::now();
        loop {
            match UnixStream::connect(socket) {
                Ok(stream) => return Self::new(stream, warn),
                Err(cause)
                    if !matches!(
                        cause.kind(),
                        ErrorKind::NotFound | ErrorKind::ConnectionRefused
                    ) =>
                {
                    return Err(Error::Connect(socket.into(), cause));
                }
                Err(_) if began.elapsed() > START_TIMEOUT => {
                    return Err(Error::Absent(socket.into()));
                }
                Err(_) => thread::sleep(RETRY),
            }
        }
    }

    fn new(stream: UnixStream, warn: fn(String)) -> Result<Self, Error> {
        let peer = getsockopt(&stream, sockopt::PeerCredentials).map_err(io::Error::from)?;
        stream.set_read_timeout(Some(SUSPENSION_POLL))?;
        let client = Self { stream: BufReader::new(stream), pid: peer.pid() as u32, warn };
        if client.is_suspended() { Err(Error::Suspended(client.pid)) } else { Ok(client) }
    }

    /// Submits applications, and gives their instances' ids. If it is to `wait`, each of them is
    /// then told of by [`next_end`](Self::next_end).
    pub fn submit(
        &mut self,
        series: Vec<Series>,
        wait: bool,
    ) -> Result<std::ops::Range<usize>, Error> {
        match self.ask(&Request::Submit { series, wait })? {
            Response::Accepted(ids) => Ok(ids),
            other => Err(unexpected(&other)),
        }
    }

    /// Waits for one more of the submitted instances to end.
    pub fn next_end(&mut self) -> Result<Ended, Error> {
        match self.listen()? {
            Response::Ended(ended) => Ok(ended),
            other => Err(unexpected(&other)),
        }
    }

    /// Makes any other request, and gives the daemon's state after it.
    pub fn request(&mut self, request: &Request) -> Result<Status, Error> {
        match self.ask(request)? {
            Response::Status(status) => Ok(*status),
            other => Err(unexpected(&other)),
        }
    }

    /// After [`Request::Stop`], whether the daemon ends within `timeout`, with its logs complete.
    pub fn sees_end(mut self, timeout: Option<Duration>) -> bool {
        self.read_line(timeout).is_ok()
    }

    fn ask(&mut self, request: &Request) -> Result<Response, Error> {
        let line = protocol::line(request).map_err(|cause| Error::Refused(cause.to_string()))?;
        self.stream.get_mut().write_all(&line).map_err(Error::Lost)?;
        self.listen()
    }

    fn listen(&mut self) -> Result<Response, Error> {
        let line = self.read_line(None).map_err(Error::Lost)?;
        if line.is_empty() {
            return Err(Error::Lost(io::Error::other("it closed the connection")));
        }
        match serde_json::from_slice(&line).map_err(|cause| Error::Lost(cause.into()))? {
            Response::Refused(reason) => Err(Error::Refused(reason)),
            response => Ok(response),
        }
    }

    /// The line is empty if the daemon has closed the connection.
    fn read_line(&mut self, timeout: Option<Duration>) -> io::Result<Vec<u8>> {
        let (began, mut line, mut has_warned) = (Instant::now(), Vec::new(), false);
        while let Err(cause) = self.stream.read_until(b'\n', &mut line) {
            let is_late = timeout.is_some_and(|timeout| began.elapsed() >= timeout);
            if is_late || cause.kind() != ErrorKind::WouldBlock {
                return Err(cause);
            } else if !has_warned && self.is_suspended() {
                (self.warn)(Error::Suspended(self.pid).to_string());
                has_warned = true;
            }
        }
        Ok(line)
    }

    fn is_suspended(&self) -> bool {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid));
        status.is_ok_and(|status| status.contains("\nState:\tT"))
    }
}

fn unexpected(response: &Response) -> Error {
    Error::Lost(io::Error::other(format!("it said {response:?}")))
}
