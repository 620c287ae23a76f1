//! Every parser of a user's file reads a damaged copy or refuses it, in bounded time and memory.
//!
//! `FERROGATE_MUTATIONS` is the number of copies of each sample. The limits end the process, and
//! `target/tmp/mutation` then holds the file that did it, as the newest there, and `stderr`.

mod mutator;
mod readers;

use std::fs::{self, File};
use std::panic::catch_unwind;
use std::path::Path;
use std::{env, iter};

use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use rustix::process::{Resource, Rlimit, setrlimit};

use self::mutator::mutate;
use self::readers::Sample;

const DEFAULT_MUTATIONS: u64 = 200;
const MAX_BYTES: u64 = 1 << 30;

#[test]
fn a_damaged_file_is_read_or_refused() {
    let mutations =
        env::var("FERROGATE_MUTATIONS").map_or(DEFAULT_MUTATIONS, |n| n.parse().unwrap());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutation");
    fs::create_dir_all(&folder).unwrap();
    env::set_current_dir(&folder).unwrap();
    nix::unistd::dup2_stderr(File::create("stderr").unwrap()).unwrap();
    // The seconds of CPU time are some thirty times what it takes.
    for (resource, limit) in [(Resource::Data, MAX_BYTES), (Resource::Cpu, 60 + mutations / 4)] {
        setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) }).unwrap();
    }

    let mut panics = Vec::new();
    for Sample { path, bytes, read } in readers::samples() {
        let rng = &mut Pcg64Mcg::seed_from_u64(0);
        let mut accepted = 0;
        for file in iter::repeat_with(|| mutate(&bytes, rng)).take(mutations as usize) {
            fs::write(path, &file).unwrap();
            match catch_unwind(|| read(path)) {
                Ok(outcome) => accepted += u64::from(outcome.is_ok()),
                Err(_) => {
                    let kept = format!("{path}.{}", panics.len());
                    fs::write(&kept, file).unwrap();
                    panics.push(kept);
                }
            }
        }
        fs::write(path, &bytes).unwrap();
        read(path).unwrap_or_else(|error| panic!("{path} is a bad sample: {error:#}"));
        println!("{path}: {accepted} of {mutations} read");
        assert!((1..mutations).contains(&accepted), "{path} tries only one outcome");
    }
    assert!(panics.is_empty(), "in {}, these caused a panic: {panics:?}", folder.display());
}
