//! Where the NATS server is, and what gets a connection in.

use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_nats::{ConnectOptions, Event, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::error::{Error, Result, refuse};

const RECONNECT: Duration = Duration::from_millis(250);
/// A connection that has gone silent is dropped after three of these.
const PING: Duration = Duration::from_secs(5);

/// A NATS server with JetStream. Its files are read only on connecting, which a daemon does after
/// it has forked the parent of its instances.
#[derive(Clone)]
pub struct Server {
    address: ServerAddr,
    /// A NATS `.creds` file, or a file of one line: an NKey's seed, `user:password` or a token.
    pub credentials: Option<PathBuf>,
    /// The certificates that vouch for the server, in place of the system's.
    pub authority: Option<PathBuf>,
    /// This end's own certificate, and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl Server {
    /// The one at `nats://HOST:PORT`, `tls://HOST:PORT` or `HOST`. No error repeats the URL, which
    /// may hold a password.
    pub fn at(url: &str) -> Result<Self> {
        let is_sound = |address: &ServerAddr| !address.is_websocket() && !address.host().is_empty();
        let address = url.trim().parse().ok().filter(is_sound).ok_or_else(|| {
            Error::Refused("a server's URL is nats://HOST:PORT or tls://HOST:PORT".into())
        })?;
        Ok(Self { address, credentials: None, authority: None, identity: None })
    }

    /// Refuses a server that a daemon must not join: it runs whatever is submitted there.
    ///
    /// ```
    /// # use ferrogate_fleet::Server;
    /// assert!(Server::at("nats://127.0.0.1:4222")?.check_for_daemon().is_ok());
    /// let mut elsewhere = Server::at("tls://nats.invalid")?;
    /// assert!(elsewhere.check_for_daemon().is_err());
    /// elsewhere.credentials = Some("board.creds".into());
    /// assert!(elsewhere.check_for_daemon().is_ok());
    /// # Ok::<(), ferrogate_fleet::Error>(())
    /// ```
    pub fn check_for_daemon(&self) -> Result<()> {
        if self.address.has_user_pass() || self.address.password().is_some() {
            let cause = "a daemon's instances can read its command line";
            let fix = "move `user:password` or the token from the URL to a file for --credentials";
            refuse!("{cause}; {fix}");
        } else if !self.is_loopback() && self.credentials.is_none() && self.identity.is_none() {
            let (place, fix) = (self.place(), "give --credentials or --tls-cert");
            refuse!(
                "{place} is not on loopback, so a daemon joins it only with credentials; {fix}"
            );
        }
        Ok(())
    }

    /// Credentials mean nothing to a server that asks for none.
    pub(crate) fn check_is_guarded(&self, asks_for_credentials: bool) -> Result<()> {
        if self.is_loopback() || asks_for_credentials || self.identity.is_some() {
            return Ok(());
        }
        let (place, fix) = (self.place(), "give it an `authorization` block");
        Err(Error::Refused(format!("the server at {place} lets anyone in; {fix}")))
    }

    /// Once it has connected, it reconnects for ever.
    pub(crate) async fn connect(&self) -> Result<async_nats::Client> {
        let mut options = self
            .authorize()?
            .name("ferrogate")
            .ignore_discovered_servers()
            .ping_interval(PING)
            .reconnect_delay_callback(|attempts| RECONNECT * u32::from(attempts > 1))
            .event_callback(|event| async move {
                if event == Event::Disconnected {
                    log::warn!("The NATS server has gone; work goes on until it is back");
                }
            });
        if let Some(authority) = &self.authority {
            options = options.add_root_certificates(readable(authority)?).require_tls(true);
        }
        if let Some((certificate, key)) = &self.identity {
            let (certificate, key) = (readable(certificate)?, readable(key)?);
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        let connected = options.connect(self.without_secret()?).await;
        connected.map_err(|cause| Error::Connect(self.place(), cause.to_string()))
    }

    /// Its host and port.
    pub fn place(&self) -> String {
        match (self.address.host(), self.address.port()) {
            (host, port) if host.contains(':') => format!("[{host}]:{port}"),
            (host, port) => format!("{host}:{port}"),
        }
    }

    fn without_secret(&self) -> Result<ServerAddr> {
        Ok(Self::at(&format!("{}://{}", self.address.scheme(), self.place()))?.address)
    }

    fn is_loopback(&self) -> bool {
        let host = self.address.host();
        host == "localhost" || host.parse().is_ok_and(|host: IpAddr| host.is_loopback())
    }

    fn authorize(&self) -> Result<ConnectOptions> {
        let options = ConnectOptions::new();
        let Some(path) = &self.credentials else {
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            return Ok(match (self.address.username(), self.address.password()) {
                (Some(user), Some(password)) => {
                    options.user_and_password(decoded(user), decoded(password))
                }
                (Some(token), None) => options.token(decoded(token)),
                (None, _) => options,
            });
        };
        let text = ferrogate_files::read_text(path, ferrogate_files::MAX_SETTINGS_MIB)
            .map_err(|cause| Error::Refused(cause.to_string()))?;
        let text = text.trim();
        let is_seed = text.len() == 58 && text.starts_with("SU");
        let authorized = match (text.lines().count(), text.split_once(':')) {
            (1, Some((user, password))) => {
                Some(options.user_and_password(user.into(), password.into()))
            }
            (1, None) if is_seed => Some(options.nkey(text.into())),
            (1, None) => Some(options.token(text.into())),
            // The parser needs the last line to be ended.
            _ => options.credentials(&format!("{text}\n")).ok(),
        };
        authorized.ok_or_else(|| {
            let forms =
                "a NATS .creds file, or one line: an NKey's seed, `user:password` or a token";
            Error::Refused(format!("{} must be {forms}", path.display()))
        })
    }
}

/// The client's own error would not name the file.
fn readable(path: &Path) -> Result<PathBuf> {
    fs::File::open(path).map(|_| path.into()).map_err(Error::at(path))
}

#[cfg(test)]
mod tests {
    use super::Server;

    #[test]
    fn only_loopback_needs_no_guard() {
        for (url, is_loopback) in [
            ("localhost", true),
            ("nats://127.8.0.1:1", true),
            ("tls://[::1]:4222", true),
            ("localhost.invalid", false),
            ("127.0.0.1.invalid", false),
            ("0.0.0.0", false),
        ] {
            let server = Server::at(url).unwrap();
            assert_eq!(server.check_for_daemon().is_ok(), is_loopback, "{url}");
            assert_eq!(server.check_is_guarded(false).is_ok(), is_loopback, "{url}");
            assert!(server.check_is_guarded(true).is_ok());
        }
    }
}
