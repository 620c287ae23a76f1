//! What the commands do when they are given `--fleet`.

mod collect;
mod status;
mod submit;

use std::path::{self, Path};

pub use collect::Collect;
use ferrogate_daemon::Agent;
use ferrogate_daemon::allocation::Name;
use ferrogate_fleet::{Client, Error, Server};
use serde_json::json;
pub use status::status;
pub use submit::submit;

use super::FleetOptions;
use crate::{Classify, Failure, Outcome};

impl FleetOptions {
    /// The server, if one is named. None of its files is read yet.
    pub fn server(&self) -> Result<Option<Server>, Error> {
        let Some(url) = &self.fleet else { return Ok(None) };
        let mut server = Server::at(url)?;
        server.credentials = self.credentials.clone();
        server.authority = self.tls_ca.clone();
        server.identity = self.tls_cert.clone().zip(self.tls_key.clone());
        Ok(Some(server))
    }

    /// What joins the daemon on `socket` to the server, if one is named.
    pub fn agent(&self, socket: &Path) -> Result<Option<Agent>, Failure> {
        let Some(server) = self.server()? else { return Ok(None) };
        server.check_for_daemon()?;
        // Whoever has the socket's lock has this folder.
        let scratch = path::absolute(socket.with_added_extension("scratch")).or_bad_input()?;
        Ok(Some(ferrogate_fleet::join(server, scratch)))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(_) | Error::File(..) => Self::BadInput(error.into()),
            _ => Self::Job(error.into()),
        }
    }
}

pub fn stop(server: &Server, id: &Name) -> Result<Outcome, Failure> {
    let client = Client::connect(server)?;
    client.stop(&client.receipt(id)?)?;
    let text = format!("Submission {id} is stopped; `collect` still gives its results so far\n");
    Ok(Outcome { text, json: json!({ "submission": id }), failed_check: None })
}
