//! The asking end of a connection.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::Error;
use crate::protocol::{self, Ended, Request, Response, Series, Status};

/// Scripts start a daemon in the background and use it on their next line.
const START_UP: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_millis(5);

/// A connection to a daemon, good for one request.
pub struct Client(BufReader<UnixStream>);

impl Client {
    /// Connects to the daemon on `socket`, which may be just starting.
    pub fn connect(socket: &Path) -> Result<Self, Error> {
        let began = Instant::now();
        loop {
            match UnixStream::connect(socket) {
                Ok(stream) => return Ok(Self(BufReader::new(stream))),
                Err(cause)
                    if !matches!(
                        cause.kind(),
                        ErrorKind::NotFound | ErrorKind::ConnectionRefused
                    ) =>
                {
                    return Err(Error::Connect(socket.into(), cause));
                }
                Err(_) if began.elapsed() > START_UP => return Err(Error::Absent(socket.into())),
                Err(_) => thread::sleep(RETRY),
            }
        }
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

    /// After [`Request::Stop`], whether the daemon ends within `patience`, with its logs complete.
    pub fn sees_end(self, patience: Option<Duration>) -> bool {
        let mut stream = self.0.into_inner();
        stream.set_read_timeout(patience).and_then(|()| stream.read_to_end(&mut Vec::new())).is_ok()
    }

    fn ask(&mut self, request: &Request) -> Result<Response, Error> {
        let line = protocol::line(request).map_err(|cause| Error::Refused(cause.to_string()))?;
        self.0.get_mut().write_all(&line).map_err(Error::Lost)?;
        self.listen()
    }

    fn listen(&mut self) -> Result<Response, Error> {
        let mut line = String::new();
        if self.0.read_line(&mut line).map_err(Error::Lost)? == 0 {
            return Err(Error::Lost(io::Error::other("it closed the connection")));
        }
        match serde_json::from_str(&line).map_err(|cause| Error::Lost(cause.into()))? {
            Response::Refused(reason) => Err(Error::Refused(reason)),
            response => Ok(response),
        }
    }
}

fn unexpected(response: &Response) -> Error {
    Error::Lost(io::Error::other(format!("it said {response:?}")))
}
