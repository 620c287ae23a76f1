//! Damages a file in the ways that break parsers.

use std::ops::Range;

use rand::Rng;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

/// Numbers at the edges of the types that hold them.
const NUMBERS: &str = "0 1 2 3 7 64 65 -1 -0.0 0.5 1e-320 1e9 1e39 1e308 nan inf 65536 2147483648 \
    4294967295 4294967296 9223372036854775807 18446744073709551615 18446744073709551616";
const SYMBOLS: &str = "[](){}\"',;:=./#\\-+e \t\r\n\0é\u{feff}\u{1f600}";

/// `seed` after one to four changes.
pub fn mutate(seed: &[u8], rng: &mut Pcg64Mcg) -> Vec<u8> {
    let mut file = seed.to_vec();
    for _ in 0..*[1, 1, 1, 2, 2, 4].choose(rng).unwrap() {
        let (place, bytes) = change(&file, rng);
        file.splice(place, bytes);
    }
    file
}

/// A part of `file`, and what to put in its place.
fn change(file: &[u8], rng: &mut Pcg64Mcg) -> (Range<usize>, Vec<u8>) {
    let at = rng.random_range(0..=file.len());
    let few = at..file.len().min(at + rng.random_range(0..4));
    let symbol = SYMBOLS.chars().collect::<Vec<_>>().choose(rng).unwrap().to_string().into_bytes();
    let number = NUMBERS.split(' ').collect::<Vec<_>>().choose(rng).unwrap().as_bytes().to_vec();
    let mut pick = |belongs| runs(file, belongs).choose(rng).cloned().unwrap_or(at..at);
    let digits = pick(|byte| byte.is_ascii_digit() || byte == b'.');
    let [word, other_word] =
        [(); 2].map(|()| pick(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
    let [line, other_line] = [(); 2].map(|()| pick(|byte| byte != b'\n'));
    match rng.random_range(0..14) {
        0..4 => (digits, number),
        4 => (word, number),
        5 => (word, file[other_word].into()),
        6 => (word, Vec::new()),
        7 => (line, Vec::new()),
        8 => (line.start..line.start, [&file[other_line], b"\n"].concat()),
        9 => (few, symbol),
        10 => (few, symbol.repeat(1 << rng.random_range(1..14))),
        11 => (few.clone(), few.map(|_| rng.random()).collect()),
        12 => (few.clone(), vec![0xFF; few.len()]),
        _ => (at..file.len(), Vec::new()),
    }
}

/// Each longest stretch of bytes that belong.
fn runs(file: &[u8], belongs: fn(u8) -> bool) -> Vec<Range<usize>> {
    let mut start = 0;
    let stretch = |bytes: &[u8]| {
        start += bytes.len();
        belongs(bytes[0]).then(|| start - bytes.len()..start)
    };
    file.chunk_by(|&a, &b| belongs(a) == belongs(b)).filter_map(stretch).collect()
}
