//! `sim` on seeded operands.

use crate::Folder;

#[test]
fn the_default_design_passes_and_runs_an_application() {
    let output = Folder::new().ferrogate("sim");
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{text}");
    for unit in ["fft1", "zip1", "matmul1"] {
        assert!(
            text.lines().any(|line| line.starts_with(unit) && line.ends_with("pass")),
            "{text}"
        );
    }
    assert!(text.contains("radar 0: lag"), "{text}");
}

#[test]
fn each_kernel_takes_its_options() {
    let folder = Folder::new();
    for (arguments, unit, work, jobs) in [
        (
            "fft --design fft.toml --size 16 --batch 3 --inverse",
            "fft1",
            "inverse, 16 points × 3",
            1,
        ),
        ("fft --design fft.toml --size 8192", "fft1", "forward, 8192 points × 1", 3),
        ("zip --design zip.toml --size 7 --batch 3 --op div", "zip1", "div, 21 elements", 1),
        ("conv --design conv.toml --size 9x4 --batch 2", "conv1", "3x3 mask, 9x4 × 2", 1),
        ("conv --design conv.toml --size 4000x2 --op sobel", "conv1", "3x3 mask, 4000x2 × 1", 3),
        ("conv --design conv.toml --size 6 --unit conv2", "conv2", "5x5 mask, 6x6 × 1", 1),
        ("matmul --design matmul.toml --size 3x5x7", "matmul1", "int32, 3x5x7", 1),
        (
            "matmul --design matmul.toml --size 9 --dtype complex64",
            "matmul2",
            "complex64, 9x9x9",
            1,
        ),
    ] {
        let json = folder.succeed(&format!("sim {arguments}"));
        assert!(json["passed"] == true && json["unit"] == unit && json["work"] == work, "{json}");
        assert_eq!(json["counters"]["jobs"], jobs);
        assert!(json["cycles"].as_u64() > json["counters"]["busy_cycles"].as_u64(), "{json}");
    }
}

#[test]
fn cycles_repeat_and_follow_the_memory_model() {
    let folder = Folder::new();
    let cycles = ["ideal", "typical", "typical", "hostile"].map(|memory| {
        let json =
            folder.succeed(&format!("sim zip --design zip.toml --size 500 --memory {memory}"));
        json["cycles"].as_u64().unwrap()
    });
    assert!(cycles[0] < cycles[1] && cycles[1] == cycles[2] && cycles[2] < cycles[3], "{cycles:?}");
}

#[test]
fn a_waveform_covers_the_job() {
    let folder = Folder::new();
    let json = folder.succeed("sim zip --design zip.toml --vcd job.vcd");
    assert_eq!(json["work"], "mul, 256 elements");
    let dump = folder.text("job.vcd");
    let moments = dump.lines().filter(|line| line.starts_with('#')).count() as u64;
    assert!(dump.contains("$enddefinitions") && moments >= json["cycles"].as_u64().unwrap());
}

#[test]
fn bad_options_name_the_cause_and_the_next_step() {
    let folder = Folder::new();
    folder.write("slip.toml", "[[unit]]\nkernel = \"fft\"\nlane = 1\n");
    folder.refuses(&[
        ("sim sort", "fft, zip, matmul, conv"),
        ("sim conv", "has no conv unit; try `--design vision`"),
        ("sim conv --design vision --size 8x0", "WxH"),
        ("sim conv --design vision --size 99999x99999", "must be from 1"),
        ("sim conv --design vision --op sobol", "did you mean `sobel`?"),
        ("sim fft --design tutorial --unit zip1", "the choices are fft1, fft2"),
        ("sim zip --vcd job.vcd --cycles 9..9", "holds no cycle"),
        ("sim --design zedbord", "did you mean `zedboard`?"),
        ("sim --design slip.toml", "slip.toml, line 3"),
        ("sim --size 8", "name a kernel"),
        ("sim matmul --design tutorial", "has no matmul unit; try `--design zedboard`"),
        ("sim matmul --dtype f32", "try `--design matmul-f32`"),
        ("sim matmul --size 4x0x4", "MxKxN"),
        ("sim matmul --size 99999999x99999999x99999999", "too large"),
        ("sim fft --size 100 --vcd job.vcd", "pad it to 128"),
        ("sim fft --size 2097152", "from 8 to 1048576"),
        ("sim fft --op add", "--op does not apply to fft"),
        ("sim zip --size 0", "must be from 1"),
        ("sim zip --size 99999999999 --batch 99999999999", "must be from 1"),
        ("sim zip --output missing/c.npy", "cannot write missing/c.npy"),
        ("sim zip --output .", "not a regular file"),
    ]);
}
