//! Credentials and TLS.

use std::process::Command;

use super::{Fleet, boards};
use crate::Folder;

const SECRET: &str = "open-sesame@7";

#[test]
fn a_password_lets_in_and_reaches_no_instance_and_no_message() {
    let mut fleet = Fleet::with(Folder::new(), &format!("--user lab --pass {SECRET}"));
    fleet.write("secret", &format!("\u{feff}lab:{SECRET}\r\n"));
    fleet.write("wrong", &format!("guest:{SECRET}"));
    fleet.write("garbled", &format!("lab\n{SECRET}\n"));
    let url = |user| {
        format!("--fleet nats://{user}:{}@127.0.0.1:{}", SECRET.replace('@', "%40"), fleet.port)
    };
    for (line, status, words) in [
        (fleet.line("status"), 1, "authorization"),
        (fleet.line("daemon --platform cpu --credentials wrong"), 1, "authorization"),
        (fleet.line("status --credentials garbled"), 2, "one line"),
        (fleet.line("status --credentials absent"), 2, "absent"),
        (format!("ferrogate status {}", url("guest")), 1, "authorization"),
        (format!("ferrogate status {}x", url("lab")), 2, "nats://HOST:PORT"),
        (format!("ferrogate daemon {}", url("lab")), 2, "--credentials"),
    ] {
        let error = fleet.json(&line, status)["error"].to_string();
        assert!(error.contains(words) && !error.contains("sesame"), "{line}: {error}");
    }
    fleet.json(&format!("ferrogate status {}", url("lab")), 0);

    fleet.flags += " --credentials secret";
    let _board = fleet.board("a", "--platform cpu --property canary=in-plain-sight");
    for (text, status) in [(SECRET, 0), ("in-plain-sight", 1)] {
        let reversed: String = text.chars().rev().collect();
        fleet.app("snoop", "snoop", &format!("-DREVERSED=\"{reversed}\""));
        fleet.json(&fleet.line("submit snoop.so --wait"), status);
    }
    assert!(!(fleet.ask("status").to_string() + &fleet.text("a.said")).contains("sesame"));
}

#[test]
fn with_tls_each_end_checks_the_others_certificate() {
    let folder = Folder::new();
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \
                  -addext subjectAltName=IP:127.0.0.1";
    for (name, flags) in [("ca", ""), ("server", signed), ("own", signed)] {
        let line = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN={name} \
             -keyout {name}.key -out {name}.pem {flags}"
        );
        let mut openssl = Command::new("openssl");
        openssl.args(line.split_whitespace()).current_dir(folder.path("."));
        assert!(openssl.output().unwrap().status.success());
    }
    let flags = "--tlsverify --tlscert server.pem --tlskey server.key --tlscacert ca.pem";
    let mut fleet = Fleet::with(folder, flags);
    let identity = "--tls-cert own.pem --tls-key own.key";
    fleet.fails(&fleet.line(&format!("status {identity}")), 1, "certificate");
    fleet.fails(&fleet.line("status --tls-ca ca.pem"), 1, "cannot connect");
    fleet.flags += &format!(" --tls-ca ca.pem {identity}");
    let _board = fleet.board("a", "--platform cpu");
    assert_eq!(boards(&fleet.ask("submit radar --wait")), ["a"]);
}
