//! The options that name a fleet's server. They are known even where the feature is off, so that
//! their user is told how to get it.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::builder::{StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Args, Command};

#[derive(Args)]
pub struct FleetOptions {
    /// The NATS server of a fleet of boards: nats://HOST:PORT or tls://HOST:PORT
    #[arg(long, value_name = "URL", value_parser = Url)]
    pub fleet: Option<String>,
    /// For that server: a NATS .creds file, or a file with an NKey's seed, `user:password` or a token
    #[arg(long, value_name = "FILE", requires = "fleet")]
    pub credentials: Option<PathBuf>,
    /// The PEM certificates that vouch for that server [default: the system's]
    #[arg(long, value_name = "FILE", requires = "fleet")]
    pub tls_ca: Option<PathBuf>,
    /// A PEM certificate to show that server
    #[arg(long, value_name = "FILE", requires_all = ["fleet", "tls_key"])]
    pub tls_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}

/// Clap's own refusal would repeat the URL, which may hold a password.
#[derive(Clone)]
struct Url;

impl TypedValueParser for Url {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        url: &OsStr,
    ) -> Result<String, clap::Error> {
        if cfg!(feature = "fleet") {
            return StringValueParser::new().parse_ref(command, arg, url);
        }
        let message =
            "this program was built without --fleet; build it again with `--features fleet`\n";
        Err(clap::Error::raw(ErrorKind::InvalidValue, message))
    }
}
