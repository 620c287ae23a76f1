//! `verilog`.

use crate::Folder;

#[test]
fn the_export_has_every_file_and_the_same_bytes_each_time() {
    let folder = Folder::new();
    let json = folder.succeed("verilog --design zip.toml --out new/folder");
    folder.succeed("verilog --design zip.toml");
    let names = json["files"].as_array().unwrap();
    for name in
        "ferrogate_top.v ferrogate_core.v zedboard.xdc build.tcl ferrogate.dtso manifest.json"
            .split(' ')
    {
        assert!(names.contains(&name.into()), "{name}");
        let [first, second] =
            ["new/folder", "bitstreams/zip"].map(|out| folder.text(&format!("{out}/{name}")));
        assert!(!first.is_empty() && first == second, "{name}");
    }
}

#[test]
fn a_bad_design_or_folder_writes_nothing() {
    Folder::new().refuses(&[
        ("verilog --design missing.toml --out new", "neither a file nor a shipped design"),
        ("verilog --design zip.toml --out fft.toml", "cannot make the folder"),
    ]);
}
