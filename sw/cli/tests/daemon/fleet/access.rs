//! Credentials and TLS.

use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use nkeys::KeyPair;
use serde_json::{Value, json};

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
fn a_token_or_a_seed_lets_in() {
    let user = KeyPair::new_user();
    let by_key = format!("users: [{{ nkey: {} }}]", user.public_key());
    for (rule, secret) in [("token: sesame", "sesame"), (&by_key, &user.seed().unwrap())] {
        let folder = Folder::new();
        folder.write("server.conf", &format!("authorization {{ {rule} }}"));
        folder.write("secret", &format!("{secret}\n"));
        let fleet = Fleet::with(folder, "-c server.conf");
        fleet.fails(&fleet.line("status"), 1, "cannot connect");
        fleet.ask("status --credentials secret");
    }
}

/// What `issuer` says of `subject`, signed.
fn jwt(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let body = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims });
    let header = json!({ "typ": "JWT", "alg": "ed25519-nkey" });
    let text = [header, body].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{text}.{}", BASE64.encode(issuer.sign(text.as_bytes()).unwrap()))
}

#[test]
fn a_creds_file_lets_in_however_it_was_saved() {
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let (system, lab) = (KeyPair::new_account(), KeyPair::new_account());
    let account = |key: &KeyPair, storage: i64| {
        let limits = json!({
            "conn": -1, "subs": -1, "data": -1, "payload": -1,
            "mem_storage": storage, "disk_storage": storage,
        });
        (key.public_key(), jwt(&operator, key, json!({ "type": "account", "limits": limits })))
    };
    let config = json!({
        "operator": jwt(&operator, &operator, json!({ "type": "operator" })),
        "system_account": system.public_key(),
        "resolver": "MEMORY",
        "resolver_preload": Value::from_iter([account(&system, 0), account(&lab, -1)]),
    });
    let rights = json!({ "type": "user", "subs": -1, "data": -1, "payload": -1 });
    let block = |name, text| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n");
    let creds = block("NATS USER JWT", jwt(&lab, &user, rights))
        + &block("USER NKEY SEED", user.seed().unwrap());

    let folder = Folder::new();
    folder.write("server.conf", &format!("{config:#}"));
    folder.write("lab.creds", &creds);
    folder.write("edited.creds", &format!("\u{feff}{}", creds.trim().replace('\n', "\r\n")));
    let fleet = Fleet::with(folder, "-c server.conf");
    fleet.fails(&fleet.line("status"), 1, "authorization");
    let _board = fleet.board("a", "--platform cpu --credentials lab.creds");
    assert_eq!(boards(&fleet.ask("submit radar --wait --credentials edited.creds")), ["a"]);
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
