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

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let folder = Folder::new();
    folder.write("g.toml", "task = [{ name = 'x', input = 16 }, { name = 'y', kernel = 'fft', points = 16, after = 'x' }]");
    folder.succeed("sim fft --design fft.toml --size 16 --output y.npy");
    fs::create_dir(folder.path("out")).unwrap();
    std::os::unix::fs::symlink("g.toml", folder.path("link.toml")).unwrap();
    fs::hard_link(folder.path("g.toml"), folder.path("twin.toml")).unwrap();
    folder.write("out/about.json", "flop = 3");
    folder.write("out/results.json", folder.text("zip.toml"));
    folder.write("out/manifest.json", folder.text("zip.toml"));
    folder.write("out/sweep.csv", "apps.radar = 1");
    for name in ["out/a.txt", "out/b.txt"] {
        folder.write(name, "2");
    }
    std::os::unix::fs::symlink("a.txt", folder.path("out/c.txt")).unwrap();
    let contents = || {
        ["g.toml", "y.npy", "fft.toml", "out/about.json"]
            .map(|it| fs::read(folder.path(it)).unwrap())
    };
    let (before, input, twice) = (contents(), "would replace the input", "two outputs");
    folder.refuses(&[
        ("plan g.toml --chart g.toml", input),
        ("plan link.toml --chart out/../g.toml", input),
        ("plan g.toml --chart twin.toml", input),
        ("plan g.toml --design fft.toml --chart fft.toml", input),
        ("plan g.toml --run --out out --input x=y.npy --output y=y.npy", input),
        ("plan g.toml --run --out out --chart new --output y=./new", twice),
        ("plan g.toml --run --out out --chart out/trace.json", twice),
        ("sim fft --design fft.toml --input y.npy --vcd y.npy", input),
        ("sim fft --design fft.toml --input y.npy --output ./y.npy", input),
        ("sim fft --design fft.toml --vcd fft.toml", input),
        ("sim fft --design fft.toml --vcd new --output out/../new", twice),
        ("run radar --costs out/about.json --out out", input),
        ("run radar --design out/results.json --out out", input),
        ("run matmul --input out --out out", input),
        ("verilog --design out/manifest.json --out out", input),
        ("sweep out/sweep.csv --out out", input),
    ]);
    assert_eq!(contents(), before);
}

#[test]
fn a_live_run_keeps_its_folder_until_it_is_killed() {
    let folder = Folder::new();
    let mut live =
        spawn(&folder, "run radar --platform cpu --instances 2 --period-us 600000000 --out out");
    let log = || fs::read_to_string(folder.path("out/appruntime_trace.log")).unwrap_or_default();
    while log().is_empty() {
        assert_eq!(live.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(10));
    }
    let (before, second) = (log(), "run matmul --platform cpu --out out/.");
    let refusal = folder.ferrogate(second);
    let after = log();
    live.kill().unwrap();
    live.wait().unwrap();
    assert_eq!((refusal.status.code(), after), (Some(2), before));
    assert!(String::from_utf8(refusal.stderr).unwrap().contains("a live run or daemon"));
    folder.succeed(second);
}

#[test]
fn a_reused_folder_keeps_the_users_files_and_none_of_the_last_runs() {
    let folder = Folder::new();
    folder.succeed("run matmul pulse-doppler matmul --platform cpu --out out");
    assert_ne!(folder.text("out/c.txt"), folder.text("out/3-c.txt"));
    folder.succeed("report out");
    folder.write("out/pulse_doppler_output.txt", "edited");
    folder.write("out/SAR_output.txt", "never ours");
    folder.succeed("run radar --platform cpu --out out");
    for name in ["report.html", "gantt.svg", "c.txt", "3-c.txt"] {
        assert!(!folder.path("out").join(name).exists(), "{name}");
        assert!(folder.path("out/previous-results").join(name).exists(), "{name}");
    }
    assert_eq!(folder.text("out/pulse_doppler_output.txt"), "edited");
    assert_eq!(folder.text("out/SAR_output.txt"), "never ours");
    assert!(folder.text("out/results.json").contains("radar"));
}
