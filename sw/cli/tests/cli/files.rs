//! What holds for every kind of file that a command reads or writes.

use std::io::{self, Write};
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use crate::*;

/// Each takes a path as its last word.
const TEXT_READERS: [&str; 8] = [
    "verilog --design",
    "sweep",
    "run radar --costs",
    "plan",
    "report",
    "run filter --mask",
    "run sar --input",
    "daemon --socket socket --config",
];

fn refused_by_all(folder: &Folder, name: &str, words: &str) {
    for reader in TEXT_READERS {
        folder.refuses(&[(&format!("{reader} {name}"), &format!("cannot read {name}: {words}"))]);
    }
}

fn spawn(folder: &Folder, arguments: &str) -> std::process::Child {
    let mut command = folder.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

#[test]
fn text_in_another_encoding_is_refused_with_its_line() {
    let folder = Folder::new();
    for (name, text, words) in [
        ("latin-1", &b"\n# 5 \xb5s\n"[..], "line 2 is not UTF-8"),
        ("utf-16", b"\xff\xfe1\0\n\0", "line 1 is not UTF-8"),
        ("unmarked-utf-16", b"1\0\n\0", "line 1 is not UTF-8"),
    ] {
        folder.write(name, text);
        refused_by_all(&folder, name, words);
    }
}

#[test]
fn what_is_vast_or_endless_is_refused_unread() {
    let folder = Folder::new();
    fs::File::create(folder.path("manifest.json")).unwrap().set_len(10 << 30).unwrap();
    refused_by_all(&folder, "manifest.json", "it is over the limit of");
    refused_by_all(&folder, "/dev/zero", "it is a device");
    folder.refuses(&[
        ("load .", "it is over the limit of"),
        ("run lane-detection --input manifest.json", "it is over the limit of"),
        ("sim fft --input /dev/zero", "it is a device"),
        ("sim fft --input .", "it is a folder"),
        ("plan .", "it is a folder"),
    ]);
}

#[test]
fn a_pipe_is_read_up_to_the_limit() {
    let folder = Folder::new();
    let mut child = spawn(&folder, "verilog --design /dev/stdin");
    child.stdin.take().unwrap().write_all(folder.text("zip.toml").as_bytes()).unwrap();
    assert!(child.wait().unwrap().success());

    let mut child = spawn(&folder, "verilog --design /dev/stdin");
    io::copy(&mut io::repeat(b' '), &mut child.stdin.take().unwrap()).unwrap_err();
    let notices = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(notices.contains("over the limit of 1 MiB"), "{notices}");
}

#[test]
fn a_run_that_is_killed_as_it_writes_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    folder.write("job.vcd", "old");
    let before = folder.names();
    let mut child = spawn(&folder, "sim zip --design zip.toml --size 100000 --vcd job.vcd");
    let open_files = format!("/proc/{}/fd", child.id());
    let is_written = |link: PathBuf| {
        link.read_link().is_ok_and(|file| file.starts_with(&folder.0))
            && link.metadata().is_ok_and(|file| file.len() > 1 << 16)
    };
    while !fs::read_dir(&open_files).unwrap().flatten().any(|entry| is_written(entry.path())) {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!((folder.names(), folder.text("job.vcd")), (before, "old".into()));
}
