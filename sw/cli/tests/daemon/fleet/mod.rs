//! Several daemons on a `nats-server`, which each test starts on loopback.

mod access;
mod failures;
mod placing;

use std::fs;
use std::ops::Deref;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{Daemon, Folder, eventually};

/// A working folder with a server.
struct Fleet {
    server: Option<Daemon>,
    folder: Folder,
    /// What leads a command to the server, and lets it in.
    flags: String,
    port: String,
}

impl Deref for Fleet {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}

impl Fleet {
    fn new() -> Self {
        Self::with(Folder::new(), "")
    }

    fn with(folder: Folder, server_flags: &str) -> Self {
        // The server picks a free port.
        let mut fleet = Self { server: None, folder, flags: String::new(), port: "-1".into() };
        fleet.start_server(server_flags);
        fleet.flags = format!("--fleet nats://127.0.0.1:{}", fleet.port);
        fleet
    }

    fn start_server(&mut self, flags: &str) {
        let _ = fs::remove_file(self.path("server.log"));
        let line = format!("-js -sd store -l server.log -a 127.0.0.1 -p {} {flags}", self.port);
        let mut command = Command::new("nats-server");
        command.args(line.split_whitespace()).current_dir(self.path("."));
        self.server = Some(Daemon(command.spawn().expect("nats-server must be installed")));
        let log = || fs::read_to_string(self.path("server.log")).unwrap_or_default();
        eventually(|| log().contains("Server is ready"));
        let port = log().split_once("client connections on 127.0.0.1:").unwrap().1.to_owned();
        self.port = port.lines().next().unwrap().into();
    }

    /// Starts a daemon, whose output goes to the file `NAME.said`.
    fn board(&self, name: &str, flags: &str) -> Daemon {
        let said = fs::File::create(self.path(&format!("{name}.said"))).unwrap();
        let line = format!("daemon --name {name} --socket {name} -l DEBUG {flags}");
        let daemon = Daemon(
            self.command(&self.line(&line)).stderr(said).stdout(Stdio::null()).spawn().unwrap(),
        );
        let status = format!("ferrogate status --socket {name}");
        eventually(|| self.command(&status).output().unwrap().status.success());
        daemon
    }

    /// `a` has two FFTs, `b` one and a matmul, and `c` one and a convolution. Each seats two.
    fn three_boards(&self) -> [Daemon; 3] {
        [("a", "tutorial"), ("b", "zedboard"), ("c", "vision")].map(|(name, design)| {
            self.board(name, &format!("--platform model --cpus 1 --design {design}"))
        })
    }

    fn line(&self, words: &str) -> String {
        format!("ferrogate {words} {}", self.flags)
    }

    fn ask(&self, words: &str) -> Value {
        self.json(&self.line(words), 0)
    }

    /// Submits without waiting, and gives the id.
    fn submit(&self, words: &str) -> String {
        self.ask(&format!("submit {words}"))["submission"].as_str().unwrap().into()
    }

    /// Waits until `gated.so` has been started so many times.
    fn sees_starts(&self, count: usize) {
        eventually(|| fs::read(self.path("started")).unwrap_or_default().len() >= count);
    }
}

/// The board of each instance, which must have exactly one result.
fn boards(json: &Value) -> Vec<&str> {
    let results = json["results"].as_array().unwrap();
    let ids = results.iter().map(|result| result["id"].as_u64().unwrap());
    assert!(ids.eq(0..json["accepted"].as_u64().unwrap()), "{json}");
    results.iter().map(|result| result["board"].as_str().unwrap()).collect()
}
