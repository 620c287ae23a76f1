//! The answering end of a connection.

use std::io;
use std::rc::Rc;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use crate::daemon::Daemon;
use crate::protocol::{self, Request, Response};

const MAX_REQUEST_BYTES: u64 = 16 << 20;

/// Does what a client asks. What it has submitted goes on if it leaves.
pub(crate) async fn answer(daemon: Rc<Daemon>, mut stream: UnixStream) -> io::Result<()> {
    let mut line = Vec::new();
    BufReader::new(&mut stream).take(MAX_REQUEST_BYTES).read_until(b'\n', &mut line).await?;
    let _answering = daemon.answering();
    let status = || Response::Status(daemon.status().into());
    let response = match serde_json::from_slice(&line) {
        Ok(Request::Submit { series, wait }) => match daemon.submit(series).await {
            Ok((ids, mut ends)) => {
                respond(&mut stream, Response::Accepted(ids)).await?;
                while wait && let Some(ended) = ends.recv().await {
                    respond(&mut stream, Response::Ended(ended)).await?;
                }
                return Ok(());
            }
            Err(reason) => Response::Refused(reason),
        },
        Ok(Request::Stop { now }) => {
            daemon.stop(now);
            respond(&mut stream, status()).await?;
            daemon.stop_clients.borrow_mut().push(stream.into_std()?);
            return Ok(());
        }
        Ok(Request::Cancel(id))
            if !daemon.instances.borrow_mut().cancel(id, "a client stopped it") =>
        {
            Response::Refused(format!("no instance {id} is waiting or running"))
        }
        Ok(Request::Cancel(_) | Request::Status) => status(),
        Err(cause) => Response::Refused(format!("the request is not understood: {cause}")),
    };
    respond(&mut stream, response).await
}

async fn respond(stream: &mut UnixStream, response: Response) -> io::Result<()> {
    stream.write_all(&protocol::line(&response)?).await
}
