//! Pulse Doppler and SAR on users' files.

use std::f64::consts::{PI, TAU};

use ferrogate_apps::{PulseDoppler, Sar};
use num_complex::Complex64;
use serde_json::Value;

use crate::{Folder, bytes, text};

/// A one-sample pulse that returns five samples late, and turns by an eighth from echo to echo.
fn echoes(count: usize) -> Folder {
    let echo = |number| {
        let Complex64 { re, im } = Complex64::cis(TAU * number as f64 / 8.0);
        format!("{}{re:.5} {im:.5}{}\n", "0 0 ".repeat(5), " 0 0".repeat(58))
    };
    let mut folder = Folder::new();
    folder.write("input_pd_pulse.txt", "1 0".to_owned() + &" 0 0".repeat(63));
    folder.write("input_pd_ps.txt", (0..count).map(echo).collect::<String>());
    folder
}

#[test]
fn pulse_doppler_reports_a_target_as_cedr_does() {
    let mut folder = echoes(128);
    let answer = folder.run(&PulseDoppler).unwrap();
    assert_eq!([&answer.values["doppler_bin"], &answer.values["range_bin"]], [65 + 16, 64 + 5]);
    let expected = "Doppler shift = 1054.002108, time delay = 0.000010\n";
    assert_eq!(text(&answer, "pulse_doppler_output.txt"), expected);
    assert!(folder.warnings.is_empty());
}

#[test]
fn echoes_that_are_too_few_or_transposed_are_refused() {
    echoes(60).refuses(&PulseDoppler, "as 60×128, but should hold 128 lines of 64 complex samples");
    for sample in ["1 0 ", "1+0j "] {
        let transposed = (sample.repeat(128) + "\n").repeat(64);
        echoes(1).write("input_pd_ps.txt", transposed).refuses(&PulseDoppler, " 64×");
    }
    let transposed = vec![1.0_f32; 512 * 256 * 2];
    let mut folder = Folder::new();
    folder.save("rawdata_rda.npy", &[512, 256, 2], transposed).refuses(&Sar, "has 512×256 complex");
}

#[test]
fn missing_echoes_repeat_the_last_like_cedr_with_a_warning() {
    let mut folder = echoes(20).padded();
    assert_eq!(folder.run(&PulseDoppler).unwrap().values["doppler_bin"], 65);
    assert!(matches!(&folder.warnings[..], [warning] if warning.contains("repeat the last echo")));
}

#[test]
fn silence_has_no_peak_and_an_overflow_is_an_error() {
    let mut folder = echoes(1).padded();
    let answer = folder.write("input_pd_ps.txt", "0").run(&PulseDoppler).unwrap();
    assert_eq!(answer.values["doppler_shift"], Value::Null);
    folder.write("input_pd_ps.txt", "3e38 ".repeat(128)).refuses(&PulseDoppler, "overflows");

    let answer = folder.write("rawdata_rda.txt", "0").run(&Sar).unwrap();
    assert_eq!(answer.values["peak_row"], Value::Null);
    folder.write("rawdata_rda.txt", "3e38 ".repeat(128)).refuses(&Sar, "overflows");
}

/// One sample in the first corner spreads into the product of the two filters' impulse responses,
/// which are worked out here as CEDR states them, with every swap of halves.
#[test]
fn sar_spreads_an_impulse_as_its_filters_do() {
    let mut folder = Folder::new().padded();
    let answer = folder.write("impulse.csv", "100, 0").run_on("impulse.csv", &Sar).unwrap();
    let rate = 2.0 * 150.0 * 150.0 / (0.0566 * 10_000_f64.hypot(5000.0));
    let azimuth = |row: usize| {
        let phase = |bin: usize| {
            let time = bin as f64 / 255.0 / 3.0;
            PI * rate * time * time + TAU * (bin * (row + 128)) as f64 / 256.0
        };
        (0..38).map(|bin| Complex64::cis(phase(bin))).sum::<Complex64>().norm() / 256.0
    };
    let text = text(&answer, "SAR_output.txt");
    assert_eq!(text.lines().count(), 256);
    for (row, line) in text.lines().enumerate() {
        let values: Vec<f64> = line.split_whitespace().map(|it| it.parse().unwrap()).collect();
        assert_eq!(values.len(), 512);
        for (column, value) in values.into_iter().enumerate() {
            let expected = if column < 76 { 100.0 * azimuth(row) } else { 0.0 };
            assert!((value - expected).abs() < 2e-5, "{row}, {column}: {value}, not {expected}");
        }
    }

    // The first 76 columns tie, and the first of them wins.
    assert_eq!(answer.values["peak_column"], 0);
    let png = image::load_from_memory(&bytes(&answer, "SAR_output.png")).unwrap().into_luma8();
    let row = answer.values["peak_row"].as_u64().unwrap() as u32;
    assert_eq!((png.dimensions(), png[(0, row)][0], png[(76, row)][0]), ((512, 256), 255, 0));
}
